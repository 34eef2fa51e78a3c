//! perf's names for the events that have no built-in component.

/// The types of `perf_event_attr`.
const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const CACHE: u32 = 3;
const RAW: u32 = 4;

/// Each one's names, its label, its type and its config. A component has the label `cpu_clock`.
const GENERIC: &[(&[&str], &str, u32, u64)] = &[
    (&["cpu_clock", "perf_cpu_clock"], "perf_cpu_clock", SOFTWARE, 0),
    (&["faults"], "page_faults", SOFTWARE, 2),
    (&["cs"], "context_switches", SOFTWARE, 3),
    (&["migrations"], "cpu_migrations", SOFTWARE, 4),
    (&["minor_faults", "page_faults_min"], "minor_faults", SOFTWARE, 5),
    (&["major_faults", "page_faults_maj"], "major_faults", SOFTWARE, 6),
    (&["alignment_faults"], "alignment_faults", SOFTWARE, 7),
    (&["emulation_faults"], "emulation_faults", SOFTWARE, 8),
    (&["bus_cycles"], "bus_cycles", HARDWARE, 6),
    (&["stalled_cycles_frontend", "idle_cycles_frontend"], "stalled_cycles_frontend", HARDWARE, 7),
    (&["stalled_cycles_backend", "idle_cycles_backend"], "stalled_cycles_backend", HARDWARE, 8),
];

/// The two parts of a cache event's name, in the order of their numbers.
const CACHES: [&str; 7] = ["l1_dcache", "l1_icache", "llc", "dtlb", "itlb", "branch", "node"];
const ACCESSES: [[&str; 2]; 3] =
    [["loads", "load_misses"], ["stores", "store_misses"], ["prefetches", "prefetch_misses"]];

#[derive(Clone, Debug, PartialEq)]
pub struct EventName {
    /// It is fit for a file's name.
    pub label: String,
    pub encoding: Encoding,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Encoding {
    /// A type and a config.
    Known(u32, u64),
    /// `PMU/TERM=VALUE,.../`, whose meaning the kernel gives.
    Terms { pmu: String, terms: Vec<String> },
}

impl EventName {
    /// `text` is as the user wrote it, and `word` is that in the spelling of labels.
    pub fn parse(text: &str, word: &str) -> Option<Self> {
        let known =
            |label: &str, kind, config| Self { label: label.into(), encoding: Encoding::Known(kind, config) };
        if let Some(&(_, label, kind, config)) = GENERIC.iter().find(|it| it.0.contains(&word)) {
            return Some(known(label, kind, config));
        }
        let raw = || u64::from_str_radix(word.strip_prefix("r0x").or(word.strip_prefix('r'))?, 16).ok();
        let encoded = cache_config(word).map(|it| (CACHE, it)).or_else(|| Some((RAW, raw()?)));
        encoded.map(|(kind, config)| known(word, kind, config)).or_else(|| Self::with_terms(text))
    }

    /// One of the generic events that have a component, by that one's label.
    #[cfg(all(records, feature = "sampling"))]
    pub fn built_in(label: &str) -> Option<Self> {
        let hardware =
            ["cycles", "instructions", "cache_references", "cache_misses", "branches", "branch_misses"];
        let software = ["task_clock", "page_faults", "context_switches", "cpu_migrations"];
        let hardware = (0..).zip(hardware).chain([(9, "ref_cycles")]).map(|it| (HARDWARE, it));
        let mut all = hardware.chain((1..).zip(software).map(|it| (SOFTWARE, it)));
        let (kind, (config, _)) = all.find(|it| it.1.1 == label)?;
        Some(Self { label: label.into(), encoding: Encoding::Known(kind, config) })
    }

    fn with_terms(text: &str) -> Option<Self> {
        let (pmu, terms) = text.strip_suffix('/')?.split_once('/').filter(|it| !it.1.contains('/'))?;
        let name = terms.split(',').find_map(|term| term.strip_prefix("name="));
        let parts = name.unwrap_or(text).split(|it: char| !it.is_ascii_alphanumeric());
        let label = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("_").to_lowercase();
        let terms = terms.split(',').filter(|term| !term.starts_with("name=")).map(Into::into).collect();
        (!label.is_empty()).then(|| Self { label, encoding: Encoding::Terms { pmu: pmu.into(), terms } })
    }
}

fn cache_config(word: &str) -> Option<u64> {
    let (cache, access) = (0..)
        .zip(CACHES)
        .find_map(|(cache, name)| Some((cache, word.strip_prefix(name)?.strip_prefix('_')?)))?;
    let at = ACCESSES.as_flattened().iter().position(|it| *it == access)? as u64;
    Some(cache | (at / 2) << 8 | (at % 2) << 16)
}

/// The items of a list, with those joined again that it has split at the commas between two slashes.
pub fn whole_names(items: &[String]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for item in items {
        match names.last_mut().filter(|name| name.matches('/').count() == 1) {
            Some(unfinished) => unfinished.extend([",", item]),
            None => names.push(item.clone()),
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_encoded_as_perf_does() {
        for (word, kind, config) in [
            ("r01c4", 4, 0x1c4),
            ("r0x3c", 4, 0x3c),
            ("llc_load_misses", 3, 0x1_0002),
            ("dtlb_stores", 3, 0x103),
            ("node_prefetch_misses", 3, 0x1_0206),
        ] {
            let name = EventName { label: word.into(), encoding: Encoding::Known(kind, config) };
            assert_eq!(EventName::parse(word, word), Some(name));
        }
        for word in ["r", "ref_cycles", "branch_misses", "cpu/event=1", "//", "a/../b/"] {
            assert_eq!(EventName::parse(word, word), None);
        }
    }
}
