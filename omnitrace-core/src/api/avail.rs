//! What can be recorded on this machine.

use omnitrace_settings::Settings;

use crate::component::builtin;
use crate::gauge::Gauge;
use crate::gauge::process::{CpuFrequency, SIMPLE, ThreadCounters};

/// A component, a gauge or a library.
#[derive(Debug)]
pub struct Item {
    /// What it is called.
    pub name: String,
    /// What it is.
    pub about: String,
    /// Its tags.
    pub tags: Vec<String>,
    /// Whether it works here, or why not.
    pub availability: Result<(), String>,
}

impl Item {
    pub(crate) fn new(name: &str, about: &str, availability: Result<(), String>) -> Self {
        Self {
            name: name.rsplit('/').next().unwrap_or(name).into(),
            about: about.into(),
            tags: Vec::new(),
            availability,
        }
    }
}

/// The built-in components.
pub fn components() -> Vec<Item> {
    let all = builtin::all().into_iter();
    all.map(|it| Item { tags: it.tags(), ..Item::new(it.label, it.description, (it.availability)()) })
        .collect()
}

/// The built-in gauges.
pub fn gauges(settings: &Settings) -> Vec<Item> {
    let told = |told: bool| told.then_some(()).ok_or_else(|| "the kernel does not tell".to_owned());
    let mut items =
        Vec::from_iter(SIMPLE.map(|(about, _, read)| Item::new(about[0], about[1], told(read().is_some()))));
    let frequencies = CpuFrequency::now(&settings.sampling_cpus);
    items.push(Item::new(CpuFrequency::LABEL, CpuFrequency::DESCRIPTION, told(!frequencies.is_empty())));
    items.push(Item::new(ThreadCounters::LABEL, ThreadCounters::DESCRIPTION, Ok(())));
    items
}

/// The vendors' libraries, and the components and gauges that they make.
#[cfg(feature = "gpu")]
pub fn devices() -> Vec<Item> {
    let mut items = Vec::from_iter(crate::gpu::libraries().into_iter().map(|it| Item::new(it.0, it.1, it.2)));
    let any = items
        .iter()
        .any(|item| (item.name.ends_with("smi") || item.name == "nvml") && item.availability.is_ok());
    let availability = any.then_some(()).ok_or("it needs rocm-smi, amd-smi or nvml".to_owned());
    items.extend(
        crate::gpu::gauges::METRICS.map(|(_, _, about)| Item::new(about[0], about[1], availability.clone())),
    );
    items
}
