//! The built-in components that need only the kernel.

use super::interface::Source;
use crate::component::builtin;
use crate::component::catalog::Entry;

pub struct Components;

impl Source for Components {
    fn components(&self) -> Vec<&'static Entry> {
        builtin::all()
    }
}
