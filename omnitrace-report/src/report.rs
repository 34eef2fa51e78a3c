//! One journal, replayed.

use std::path::PathBuf;

use omnitrace_journal::Journal;
use omnitrace_journal::format::header::Header;
use omnitrace_journal::replay::{NoTimeline, Replay, Sampled, Step};
use omnitrace_settings::Settings;

use crate::profile::Profile;
use crate::sampled::{self, SampleRows, Stacks};
use crate::symbols::Symbols;

/// What one journal holds.
#[derive(Debug)]
pub struct Report {
    /// Who recorded.
    pub header: Header,
    /// The settings of the recording.
    pub settings: Settings,
    /// What was recorded.
    pub replay: Replay,
    /// The sampled stacks.
    pub stacks: Stacks,
    /// The functions of each thread, by elapsed and by CPU time.
    pub sampled: [Profile; 2],
    /// The program's files whose functions have no names, each with the reason.
    pub nameless: Vec<(String, String)>,
    /// The standard files that exist.
    pub files: Vec<PathBuf>,
    /// Why one does not; the first such reason.
    pub failure: Option<String>,
}

impl Report {
    /// Replays a journal and writes nothing.
    pub fn read(journal: &Journal) -> Self {
        Self::new(journal, journal.replay(&mut NoTimeline), &mut Symbols::open(journal.path()))
    }

    /// From the start of the session to the last time known.
    pub fn elapsed_ns(&self) -> u64 {
        self.replay.end_ns.saturating_sub(self.header.start_ns)
    }

    /// How many threads recorded or were sampled.
    pub fn thread_count(&self) -> u64 {
        let only_sampled = |it: &&Sampled| matches!(it.step, Step::Thread(number) if !self.replay.threads.contains_key(&number));
        self.replay
            .thread_count
            .saturating_add(self.replay.samples.nodes().iter().filter(only_sampled).count() as u64)
    }

    /// The CPU time that no sample stands for, if there is enough to matter.
    pub fn unsampled_ns(&self) -> Option<f64> {
        sampled::unsampled::ns(&self.replay)
    }

    /// The report of a replay of this journal.
    pub fn new(journal: &Journal, replay: Replay, symbols: &mut Symbols) -> Self {
        let header = journal.header().clone();
        let settings = Settings::from_pairs(&header.settings);
        let times: [fn(&sampled::Sampled) -> u64; 2] = [|it| it.wall_ns, |it| it.cpu_ns];
        let stacks = Stacks::of(&replay, symbols);
        Self {
            sampled: times
                .map(|time| stacks.arrange(&SampleRows::Functions, settings.collapse_threads, time)),
            stacks,
            nameless: symbols.lacking(&replay.samples, &replay.names),
            settings,
            header,
            replay,
            files: Vec::new(),
            failure: None,
        }
    }
}
