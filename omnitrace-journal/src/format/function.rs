//! What a sampled frame has turned out to be.

use serde::{Deserialize, Serialize};

/// A function at some address, and where in its source that address is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// What the user sees.
    pub name: String,
    /// Otherwise its name is that of its file, with an offset.
    pub is_named: bool,
    /// Empty if that is not known.
    pub file: String,
    /// 0 if that is not known.
    pub line: u32,
}

impl Function {
    /// One without a line.
    pub fn named(name: String) -> Self {
        Self { name, is_named: true, ..Self::default() }
    }

    /// One that is known only by its address in a module.
    pub fn unnamed(module: &str, address: u64) -> Self {
        Self { name: format!("{module}+{address:#x}"), ..Self::default() }
    }
}
