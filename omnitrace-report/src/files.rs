//! The standard files beside a journal.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use omnitrace_journal::Journal;
use omnitrace_journal::format::layout::Naming;
use omnitrace_journal::replay::NoTimeline;
use omnitrace_settings::Settings;

use crate::draft::Draft;
use crate::perfetto::Perfetto;
use crate::profile::{Profile, View};
use crate::report::Report;
use crate::symbols::Symbols;
use crate::{json, metadata, table, text};

impl Report {
    /// Replays a journal, and writes each standard file that is missing. None is overwritten.
    pub fn write(journal: &Journal) -> Self {
        let Some(naming) = Naming::of(journal.path()) else {
            let failure = format!("{} was renamed, so its reports have no names", journal.path().display());
            return Self { failure: Some(failure), ..Self::read(journal) };
        };
        let settings = Settings::from_pairs(&journal.header().settings);
        let (mut replay, mut symbols) = (None, Symbols::open(journal.path()));
        let path = naming.chosen(Path::new(&settings.perfetto_file));
        let trace = settings.writes_trace().then(|| {
            let Some(draft) = Draft::new(&path)? else { return Ok(()) };
            let mut perfetto =
                Perfetto::new(1, draft.file.try_clone()?, journal.header(), &settings, &mut symbols);
            replay = Some(journal.replay(&mut perfetto));
            perfetto.finish()?;
            draft.publish()
        });
        let mut report =
            Self::new(journal, replay.unwrap_or_else(|| journal.replay(&mut NoTimeline)), &mut symbols);
        // In a read-only folder they are found anew each time.
        symbols.store().ok();
        let profile = report.write_profile(&naming);
        for (path, outcome) in trace.map(|outcome| (path, outcome)).into_iter().chain(profile) {
            report.add(path, outcome);
        }
        let path = naming.file("metadata", "json");
        let outcome = Draft::write(&path, |out| metadata::write(out, &report));
        report.add(path, outcome);
        report
    }

    /// Whether a journal's reports were written. The metadata comes last.
    pub fn is_written(journal: &Journal) -> bool {
        Naming::of(journal.path()).is_some_and(|naming| naming.file("metadata", "json").exists())
    }

    /// Writes every text table of the profile.
    pub fn write_tables(&self, out: &mut dyn Write) -> io::Result<()> {
        let profile = Profile::new(&self.replay, View::chosen(&self.settings));
        table::all(self, &profile).values().try_for_each(|tables| self.text(out, tables))
    }

    fn write_profile(&self, naming: &Naming) -> Vec<(PathBuf, io::Result<()>)> {
        let settings = &self.settings;
        if !(settings.writes_profile() && settings.file_output) {
            return Vec::new();
        }
        let profile = Profile::new(&self.replay, View::chosen(settings));
        let mut outcomes = Vec::new();
        let mut write = |path: PathBuf, content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            outcomes.push((path.clone(), Draft::write(&path, content)));
        };
        for (stem, tables) in table::all(self, &profile) {
            if settings.text_output {
                write(naming.file(&stem, "txt"), &|out| self.text(out, &tables));
            }
            if settings.json_output || settings.tree_output {
                write(naming.file(&stem, "json"), &|out| json::write(out, &tables, &self.header, settings));
            }
        }
        outcomes
    }

    fn text(&self, out: &mut dyn Write, tables: &[table::Table]) -> io::Result<()> {
        let width = self.settings.max_width.0 as usize;
        tables.iter().try_for_each(|table| text::write(out, table, self.header.rank, width))?;
        self.notes().iter().try_for_each(|note| writeln!(out, "Note: {note}"))
    }

    fn add(&mut self, path: PathBuf, outcome: io::Result<()>) {
        match outcome {
            Ok(()) => self.files.push(path),
            Err(error) => {
                self.failure.get_or_insert(format!("cannot write {}: {error}", path.display()));
            }
        }
    }
}
