//! Finds what ended the waits of one process's threads for one another.

use omnitrace_journal::format::fact::Fact;

use super::call::{Call, Numbered};
use super::event::Value;
use super::names::NameId;
use crate::Error;

/// Holds waits back until their causes are known.
pub struct ThreadCauses;

impl ThreadCauses {
    pub fn new() -> Self {
        Self
    }

    /// Calls come in order on each thread, and in none between threads.
    pub fn call(&mut self, _call: &Call, _facts: &[Fact], _fields: &[(NameId, Value)]) {}

    /// Gives every wait, in no order.
    pub fn resolve(self, _done: impl FnMut(Numbered)) -> Result<(), Error> {
        Ok(())
    }
}
