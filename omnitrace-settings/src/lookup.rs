//! From a key, as someone has spelled it, to its setting.

use crate::declared::{ALL, Setting};
use crate::key::{UNSUPPORTED, bare, nearest};

impl Setting {
    /// Finds a setting by any spelling of its key.
    pub fn find(name: &str) -> Option<&'static Self> {
        let key = bare(name).0;
        ALL.iter().find(|setting| setting.key == key || setting.aliases.contains(&key.as_str()))
    }
}

/// The key that `key` is most likely a misspelling of.
pub(crate) fn nearest_key(key: &str) -> Option<&'static str> {
    let ours =
        ALL.iter().flat_map(|setting| [setting.key].into_iter().chain(setting.aliases.iter().copied()));
    nearest(key, ours.chain(UNSUPPORTED.iter().copied().filter(|known| !known.ends_with('*'))))
}
