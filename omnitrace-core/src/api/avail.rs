//! What can be recorded on this machine.

use omnitrace_settings::Settings;

pub use crate::component::selection::aliases;
use crate::source::SOURCES;
pub use crate::source::interface::Item;
use crate::source::interface::Section;

/// The built-in components.
pub fn components() -> Vec<Item> {
    let all = SOURCES.iter().flat_map(|source| source.components());
    all.map(|it| Item {
        tags: it.tags(),
        ..Item::new(Section::Components, it.label, it.description, (it.availability)())
    })
    .collect()
}

/// The built-in gauges; and the vendors' libraries, with the gauges that they make.
pub fn gauges_and_devices(settings: &Settings) -> (Vec<Item>, Vec<Item>) {
    SOURCES.iter().flat_map(|source| source.items(settings)).partition(|item| item.section == Section::Gauges)
}
