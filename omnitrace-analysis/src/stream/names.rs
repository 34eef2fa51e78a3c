//! One table of names for all the processes of a run.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// Stands for a [`Name`]. Equal names have equal ids, in whichever process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NameId(u32);

impl From<NameId> for u64 {
    fn from(id: NameId) -> Self {
        id.0.into()
    }
}

impl From<u64> for NameId {
    fn from(number: u64) -> Self {
        Self(number as u32)
    }
}

/// What an event or a field is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    /// What the user sees.
    pub text: Box<str>,
    /// Its category.
    pub category: Box<str>,
    /// The unit of a counter or a component; otherwise empty.
    pub unit: Box<str>,
}

/// The names of a stream, by id.
#[derive(Debug, Default)]
pub struct Names {
    names: Vec<Arc<Name>>,
    ids: FxHashMap<Arc<Name>, NameId>,
}

impl Names {
    pub(super) fn intern(&mut self, name: Name) -> NameId {
        *self.ids.entry(Arc::new(name)).or_insert_with_key(|name| {
            self.names.push(name.clone());
            NameId(self.names.len() as u32 - 1)
        })
    }
}

impl Index<NameId> for Names {
    type Output = Arc<Name>;

    fn index(&self, id: NameId) -> &Arc<Name> {
        &self.names[id.0 as usize]
    }
}
