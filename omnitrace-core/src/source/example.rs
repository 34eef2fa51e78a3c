//! The source that the architecture page shows. Only tests build it.

use omnitrace_recorder::os;
use omnitrace_settings::Settings;

use super::interface::{Service, Source};
use super::polling::Polling;
use crate::gauge::Tracks;

pub struct ThreadCount;

impl Source for ThreadCount {
    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        let mut tracks = Tracks::new(["thread_count", "Threads of the process.", "", "process"]);
        let count = || os::tasks::tids().map_or(0, |tids| tids.len());
        Polling::of(settings, vec![Box::new(move || tracks.set("Threads", count() as f64))])
    }
}

#[test]
fn the_page_shows_this_source_and_it_has_a_service() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/architecture.md"));
    let (_, code) = include_str!("example.rs").split_once("\n\n").unwrap();
    assert!(page.unwrap().contains(code.split_once("\n#[test]").unwrap().0));
    let settings = Settings::from_pairs(&[("USE_PROCESS_SAMPLING".into(), "on".into())]);
    assert_eq!(ThreadCount.services(&settings).len(), 1);
}
