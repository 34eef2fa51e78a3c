//! The names that a journal has defined so far.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::format::name::{Name, OTHER};
use crate::format::python;
use crate::format::record::Frame;

/// Definitions by id. Several ids can share one *label*, the identity of a name in the profile: the same
/// text, wherever it is written, unless it was derived from two different functions.
#[derive(Debug, Default)]
pub struct Names {
    names: Vec<Name>,
    labels: Vec<u32>,
    by_hash: FxHashMap<u64, u32>,
    undefined: Name,
}

fn identity(name: &Name) -> (&str, &str) {
    (&name.text, name.origin.as_ref().map_or("", |origin| &origin.function))
}

impl Names {
    pub(super) fn push(&mut self, name: Name) {
        let id = self.names.len() as u32;
        let first = *self.by_hash.entry(FxBuildHasher.hash_one(identity(&name))).or_insert(id);
        let same = self.names.get(first as usize).is_some_and(|other| identity(other) == identity(&name));
        self.labels.push(if same { first } else { id });
        self.names.push(name);
    }

    /// Every definition, indexed by id.
    pub fn all(&self) -> &[Name] {
        &self.names
    }

    /// The definition of an id. An id that was never defined reads as `(other)`.
    pub fn get(&self, id: u32) -> &Name {
        self.names.get(id as usize).or(self.names.first()).unwrap_or(&self.undefined)
    }

    /// If a frame is one of Python code, the name of its function.
    pub fn python_function(&self, frame: Frame) -> Option<&Name> {
        Some(self.get(frame.module())).filter(|it| &*self.get(it.category).text == python::CATEGORY)
    }

    /// The first id with the same label.
    #[inline(always)]
    pub fn label(&self, id: u32) -> u32 {
        self.labels.get(id as usize).copied().unwrap_or(OTHER)
    }
}
