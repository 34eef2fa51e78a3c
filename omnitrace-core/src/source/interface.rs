//! What a source must provide. Each method has a default, so one says only what it does.

use std::path::Path;
use std::time::Duration;

use omnitrace_recorder::current;
use omnitrace_recorder::os::NewChild;
use omnitrace_settings::Settings;

use crate::component::catalog::Entry;

/// A driver or a gauge may hang, and the program must still be able to end. This is how long one is waited for.
pub const PATIENCE: Duration = Duration::from_secs(4);

/// Anything that produces events besides the program's own regions. It knows no other source and no session.
#[allow(unused_variables)]
pub trait Source: Sync {
    /// Its gauges and the libraries that it needs, each with whether it works here or why not.
    fn items(&self, settings: &Settings) -> Vec<Item> {
        Vec::new()
    }

    /// The components that it adds to those that the settings can select.
    fn components(&self) -> Vec<&'static Entry> {
        Vec::new()
    }

    /// Whether a program that has made no call of ours should start recording for its sake.
    fn wants_recording(&self, settings: &Settings, occasion: Occasion) -> bool {
        false
    }

    /// Runs before a recording's first event. It runs again if the recording goes on under other settings, and then is not
    /// new.
    fn recording_starts(&self, journal: &Path, is_new: bool) {}

    /// Runs when a recording has started or a library has come in, any number of times. Only this may load libraries:
    /// it runs on a thread of the host, with no lock held.
    fn attach(&self, settings: &Settings, occasion: Occasion) {}

    /// Runs on a new thread of the host before its first function, if a hook has seen it start while stacks are sampled.
    fn thread_starts(&self) {}

    /// Its periodic work for one recording. This is asked on a thread of the host, and the work runs on ours.
    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        Vec::new()
    }

    /// Replaces whatever lock a thread of the parent may have held.
    fn forked(&self, child: NewChild) {}
}

/// What has just happened in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Ordinary,
    /// A device's driver is calling us as it starts.
    DriverStarts,
    /// One of ROCm's runtimes is about to hand its functions to rocprofiler-sdk, if any tool wants them.
    RocmStarts,
    /// The program has loaded a library that is no GPU's runtime. That may happen hundreds of times.
    CodeLoaded,
}

/// Work that recurs. It has a turn at the start of a recording, and detaches at its end.
pub trait Service: Send {
    /// Returns the time from the start of this turn to the start of the next.
    fn turn(&mut self) -> Duration;

    /// The last turn.
    fn detach(&mut self) {
        self.turn();
    }
}

/// Has [`Source::attach`] run again, on the next thread of the host that begins a region.
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
pub fn ask_to_attach() {
    current::published().update(|current| current.wants_host_thread = true);
}

/// Where `omnitrace avail` lists something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// What a region can measure.
    Components,
    /// What is read from time to time.
    Gauges,
    /// The vendors' libraries, and the gauges that they make.
    Devices,
}

/// A component, a gauge or a library.
#[derive(Debug)]
pub struct Item {
    /// Where it is listed.
    pub section: Section,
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
    pub(crate) fn new(section: Section, label: &str, about: &str, availability: Result<(), String>) -> Self {
        let name = label.rsplit('/').next().unwrap_or(label).into();
        Self { section, name, about: about.into(), tags: Vec::new(), availability }
    }
}
