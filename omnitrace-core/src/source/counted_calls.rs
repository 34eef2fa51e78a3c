//! Under an overhead budget a thread reports its counted calls with the next one that it times. This reports the rest, which a
//! thread that sleeps or has ended never would.

use std::sync::Arc;
use std::time::Duration;

use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;
use omnitrace_recorder::current::{self, Recording};
use omnitrace_recorder::os;
use omnitrace_settings::Settings;

use super::interface::{Service, Source};
use crate::link;

const PERIOD: Duration = Duration::from_millis(100);

pub struct CountedCalls;

impl Source for CountedCalls {
    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        let recording = || current::published().current.as_ref().map(|current| current.recording.clone());
        let recording = (settings.overhead_budget.0 > 0.0).then(recording).flatten();
        recording.map(|it| Box::new(Reporter(it)) as Box<dyn Service>).into_iter().collect()
    }
}

struct Reporter(Arc<Recording>);

impl Service for Reporter {
    fn turn(&mut self) -> Duration {
        let mut records = Vec::new();
        os::lock(&self.0.paths).retain_mut(|paths| {
            let has_thread = Arc::get_mut(paths).is_none();
            records.extend(paths.report_all());
            has_thread
        });
        for payload in records {
            link::intern(USER, b"user").map(|name| link::event(Kind::COUNTED, name, &payload));
        }
        PERIOD
    }
}
