//! The standard files beside a journal.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use omnitrace_journal::format::layout::{self, Naming};
use omnitrace_journal::replay::NoTimeline;
use omnitrace_journal::{Journal, Liveness, Status};
use omnitrace_settings::Settings;

use crate::draft::Draft;
use crate::early::EarlyTrace;
use crate::perfetto::Perfetto;
use crate::provisional::Marks;
use crate::report::Report;
use crate::symbols::Symbols;
use crate::{json, metadata, table, text};

impl Report {
    /// Replays a journal, and writes each standard file that is missing, or provisional and outdated. Nothing is written
    /// while its process may be there to do that, or if the file system refuses to give a part of the journal.
    pub fn write(journal: &Journal) -> Self {
        Self::write_from(journal, None)
    }

    /// The same for a process that has begun its trace as it recorded.
    pub fn write_from(journal: &Journal, early: Option<EarlyTrace>) -> Self {
        if matches!(journal.liveness(), Liveness::Running | Liveness::Unknown(_)) {
            return Self::read(journal);
        }
        let Some(naming) = Naming::of(journal.path()) else {
            let failure = format!("{} was renamed, so its reports have no names", journal.path().display());
            return Self { failure: Some(failure), ..Self::read(journal) };
        };
        // In a read-only folder the rings are simply read where they are.
        journal.collect_rings().ok();
        let mut marks = Marks::new(journal);
        if marks.may_exist() {
            Self::read(journal).tell(&mut marks);
        }
        let settings = Settings::from_pairs(&journal.header().settings);
        let (mut replay, mut symbols) = (None, Symbols::open(journal.path()));
        let path = naming.chosen(Path::new(&settings.perfetto_file));
        let early = early.and_then(|early| early.finish(journal));
        let (early_replay, early_file) = early.unzip();
        let trace = settings.writes_trace().then(|| {
            if let Some(draft) = early_file.as_ref().and_then(|file| Draft::of(&file.0, &path).ok()) {
                replay = early_replay;
                return Ok(Some(draft));
            }
            // A process that was killed may have left one.
            if journal.liveness() == Liveness::Ended {
                fs::remove_file(journal.path().join(layout::EARLY_TRACE)).ok();
            }
            let Some(draft) = Draft::new(&path, &marks)? else { return Ok(None) };
            let mut perfetto =
                Perfetto::new(1, draft.file.try_clone()?, journal.header(), &settings, &mut symbols);
            replay = Some(journal.replay(&mut perfetto));
            perfetto.finish().map(|_| Some(draft))
        });
        let mut report =
            Self::new(journal, replay.unwrap_or_else(|| journal.replay(&mut NoTimeline)), &mut symbols);
        // In a read-only folder they are found anew each time.
        symbols.store().ok();
        if let Some(damage) = report.replay.damage.as_ref().filter(|_| report.replay.read_failed) {
            let failure = format!("cannot read {}: {damage}; no files are written", journal.path().display());
            return Self { failure: Some(failure), ..report };
        }
        report.tell(&mut marks);
        let publish = |draft: Option<Draft>| draft.map_or(Ok(()), |draft| draft.publish(&marks));
        let trace = trace.map(|draft| (path, draft.and_then(publish)));
        for (path, outcome) in trace.into_iter().chain(report.write_profile(&naming, &marks)) {
            report.add(path, outcome);
        }
        // It lists the other files.
        if let Some(failure) = &report.failure {
            marks.knowledge += failure;
            marks.is_provisional = true;
        }
        let path = naming.file("metadata", "json");
        let outcome = Draft::write(&path, &marks, |out| metadata::write(out, &report));
        report.add(path, outcome);
        report
    }

    /// Says what this report knows, and whether a later one may know more.
    fn tell(&self, marks: &mut Marks) {
        let replay = &self.replay;
        marks.knowledge = format!("up to {} ns\n{}\n", replay.end_ns, self.notes().join("\n"));
        marks.is_provisional = replay.status != Status::Finished && replay.liveness != Liveness::Ended
            || replay.damage.is_some()
            || !replay.missing.is_empty()
            || !self.nameless.is_empty();
    }

    /// Whether a journal's reports were written. The metadata comes last.
    pub fn is_written(journal: &Journal) -> bool {
        Naming::of(journal.path()).is_some_and(|naming| naming.file("metadata", "json").exists())
    }

    /// Writes every text table of the profile.
    pub fn write_tables(&self, out: &mut dyn Write) -> io::Result<()> {
        let profile = self.profile_for_files();
        table::all(self, &profile).values().try_for_each(|tables| self.text(out, tables))
    }

    fn write_profile(&self, naming: &Naming, marks: &Marks) -> Vec<(PathBuf, io::Result<()>)> {
        let settings = &self.settings;
        if !(settings.writes_profile() && settings.file_output) {
            return Vec::new();
        }
        let profile = self.profile_for_files();
        let mut outcomes = Vec::new();
        let mut write = |path: PathBuf, content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            outcomes.push((path.clone(), Draft::write(&path, marks, content)));
        };
        for (stem, tables) in table::all(self, &profile) {
            if settings.text_output {
                write(naming.file(&stem, "txt"), &|out| self.text(out, &tables));
            }
            if settings.json_output || settings.tree_output {
                write(naming.file(&stem, "json"), &|out| json::write(out, &tables, &self.header, settings));
            }
            if settings.xml_output {
                #[cfg(feature = "xml")]
                let content = |out: &mut dyn Write| crate::xml::write(out, &tables, &self.header, settings);
                #[cfg(not(feature = "xml"))]
                let content = |_: &mut dyn Write| {
                    Err(io::Error::other("that needs omnitrace's cargo feature `xml`, or `omnitrace report`"))
                };
                write(naming.file(&stem, "xml"), &content);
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
