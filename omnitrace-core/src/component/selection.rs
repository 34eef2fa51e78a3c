//! Which components the settings select.

use omnitrace_settings::Settings;

use super::event_name::{EventName, whole_names};

/// Other names of the built-in components: timemory's, and PAPI's presets.
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("real_clock", "wall_clock"), ("virtual_clock", "wall_clock"),
    ("minor_page_faults", "num_minor_page_faults"), ("major_page_faults", "num_major_page_faults"),
    ("vol_cxt_swch", "voluntary_context_switch"), ("prio_cxt_swch", "priority_context_switch"),
    ("io_in", "num_io_in"), ("io_out", "num_io_out"),
    ("memory_allocations", "heap_bytes"), ("malloc_gotcha", "heap_bytes"),
    ("papi_tot_ins", "instructions"), ("papi_tot_cyc", "cycles"), ("cpu_cycles", "cycles"),
    ("papi_ref_cyc", "ref_cycles"), ("papi_br_ins", "branches"), ("branch_instructions", "branches"),
    ("papi_br_msp", "branch_misses"), ("papi_l3_tca", "cache_references"), ("papi_l3_tcm", "cache_misses"),
    ("papi_l1_dcm", "l1_dcache_load_misses"), ("papi_l1_ldm", "l1_dcache_load_misses"),
    ("papi_l1_icm", "l1_icache_load_misses"), ("papi_tlb_dm", "dtlb_load_misses"),
];

/// Names of what is recorded without a component, so that naming it changes nothing.
const ALWAYS: &[&str] = &["papi_array", "papi_vector", "roctracer", "cupti", "none"];

/// A label or a tag that the settings give.
#[cfg_attr(not(records), allow(dead_code))]
pub struct Word {
    pub text: String,
    /// It was given as the name of a perf event.
    pub is_event: bool,
    /// What it means, if no built-in component does.
    pub event: Option<EventName>,
}

pub fn words(settings: &Settings) -> Vec<Word> {
    let component = |text: &String| Word { text: spelled(text), is_event: false, event: None };
    let event = |text: String| {
        let event = EventName::parse(&text, &spelled(&text));
        Word {
            text: event.as_ref().map_or_else(|| spelled(&text), |it| it.label.clone()),
            is_event: true,
            event,
        }
    };
    let events = whole_names(&settings.papi_events).into_iter().map(event);
    let needs_one = |word: &str| {
        !(ALWAYS.contains(&word) || word.starts_with("sampling_") || word.starts_with("data_tracker"))
    };
    settings
        .timemory_components
        .iter()
        .map(component)
        .chain(events)
        .filter(|word| needs_one(&word.text))
        .collect()
}

/// The labels of the events that are named as PAPI does, each with that name.
#[cfg(records)]
pub fn papi_names(settings: &Settings) -> impl Iterator<Item = (String, &String)> {
    let names = settings.papi_events.iter().filter(|it| it.starts_with("PAPI_") || it.starts_with("perf::"));
    names.map(|name| {
        (EventName::parse(name, &spelled(name)).map_or_else(|| spelled(name), |it| it.label), name)
    })
}

/// The other names of a built-in component.
#[cfg(records)]
pub fn aliases(label: &str) -> impl Iterator<Item = &'static str> {
    ALIASES.iter().filter(move |alias| alias.1 == label).map(|alias| alias.0)
}

/// Any perf event by its name, also one that has a built-in component.
#[cfg(all(records, feature = "sampling"))]
pub fn event_name(text: &str) -> Option<EventName> {
    EventName::parse(text, &spelled(text)).or_else(|| EventName::built_in(&spelled(text)))
}

/// A name as labels are spelled.
fn spelled(text: &str) -> String {
    let text = text.to_lowercase().replace('-', "_");
    let text = ["perf::", "perf_count_hw_", "perf_count_sw_"]
        .iter()
        .fold(&*text, |it, start| it.trim_start_matches(start));
    ALIASES.iter().find(|alias| alias.0 == text).map_or(text, |alias| alias.1).to_owned()
}

pub fn selects(word: &str, label: &str, tags: &[String]) -> bool {
    word == label.to_lowercase().replace('-', "_")
        || tags.iter().any(|tag| tag == word || tag.split_once("::").is_some_and(|(_, name)| name == word))
}
