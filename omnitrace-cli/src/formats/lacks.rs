//! What the timelines of a run lack, for the formats that hold a timeline. Each thing is said once.

use omnitrace_analysis::Process;
use omnitrace_journal::replay::Replay;
use omnitrace_settings::Settings;

/// Each note, with the first process that has it and how many do.
#[derive(Default)]
pub struct Lacks(Vec<(String, String, usize)>);

impl Lacks {
    pub fn add(&mut self, process: &Process, replay: &Replay) {
        let damage =
            replay.damage.iter().map(|damage| format!("the journal is read only up to a fault: {damage}"));
        let missing = replay.missing.iter().map(|what| format!("the journal may lack its end: {what}"));
        let gap = match Settings::from_pairs(&process.header().settings).writes_trace() {
            false => Some("it kept only a profile, so its timeline has its last moments at most"),
            true => replay.gap.map(|_| "a part of the timeline was not kept"),
        };
        for text in damage.chain(missing).chain(gap.map(Into::into)) {
            match self.0.iter_mut().find(|note| note.0 == text) {
                Some(note) => note.2 += 1,
                None => self.0.push((text, process.label(), 1)),
            }
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let note = |(text, first, count): &(String, String, usize)| match count {
            1 => format!("{first}: {text}"),
            _ => format!("{first} and {} more: {text}", count - 1),
        };
        self.0.iter().map(note).collect()
    }
}
