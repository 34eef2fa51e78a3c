//! A setting, a component, a gauge or a library as a row of the lists.

use omnitrace_core::avail::{self, Item};
use omnitrace_settings::{PREFIX, Setting};

/// Omnitrace's categories of settings, which here go by a word in the key.
const SUBJECTS: [&str; 11] = [
    "perfetto",
    "timemory",
    "sampling",
    "rocm",
    "roctracer",
    "papi",
    "kokkos",
    "mpi",
    "ompt",
    "thread",
    "config",
];

#[derive(Default)]
pub struct Row {
    /// The heading that it is listed under.
    pub section: &'static str,
    pub name: String,
    /// Only a setting has one.
    pub value: Option<String>,
    pub about: String,
    /// Its tags as the list shows them.
    pub tags: Vec<String>,
    pub categories: Vec<String>,
    pub names: Vec<String>,
    /// Whether it makes a number for each region, and so a file.
    pub measures: bool,
    /// Why it does not work here.
    pub obstacle: Option<String>,
}

/// What a setting does and what it takes.
pub fn meaning(setting: &Setting) -> String {
    format!("{} Takes {}.", setting.about().replace('`', ""), setting.expected())
}

impl Row {
    pub fn of_setting(setting: &Setting, value: String) -> Self {
        let (key, group) = (setting.key.to_lowercase(), setting.group.to_lowercase().replace(' ', "_"));
        let subjects = SUBJECTS.into_iter().filter(|it| key.split('_').any(|word| word.starts_with(it)));
        let subjects = subjects.chain((group == "output" || key.ends_with("output")).then_some("io"));
        Self {
            section: setting.group,
            name: format!("{PREFIX}{}", setting.key),
            value: Some(value),
            about: meaning(setting),
            categories: subjects.chain([&*group]).map(|it| format!("settings::{it}")).collect(),
            names: [setting.key].iter().chain(setting.aliases).map(|key| format!("{PREFIX}{key}")).collect(),
            ..Self::default()
        }
    }

    pub fn of_item(section: &'static str, Item { name, about, tags, availability, .. }: Item) -> Self {
        let short =
            |tag: &String| Some(tag.strip_prefix("category::").or(tag.strip_prefix("tpls::"))?.into());
        let has = |tag| tags.iter().any(|it| it == tag);
        let kind = match section {
            "Gauges" => Some("gauges"),
            "GPUs" => Some("gpus"),
            _ => has("tpls::papi").then_some("hw_counters::CPU"),
        };
        Self {
            section,
            tags: tags.iter().filter_map(short).collect(),
            categories: tags
                .iter()
                .map(|tag| format!("component::{tag}"))
                .chain(kind.map(Into::into))
                .collect(),
            names: [&*name]
                .into_iter()
                .chain(avail::aliases(&name).map(|it| it as &str))
                .map(Into::into)
                .collect(),
            measures: ["Components", "Counters"].contains(&section)
                && (!has("category::external") || has("tpls::papi")),
            obstacle: availability.err(),
            value: None,
            name,
            about,
        }
    }
}
