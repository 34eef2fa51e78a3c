//! The call tree for a terminal: all threads together, the longest paths first.

use std::collections::BTreeMap;
use std::fmt;

use omnitrace_journal::format::name::LIFETIME;

use crate::profile::{Profile, View, preorder_by};
use crate::units::{duration, estimated};
use crate::{Escaped, Report};

const NAME_WIDTH: usize = 80;
const INDENTED_LEVELS: usize = 24;

/// A report's heading, tree, open regions, notes and folder.
#[derive(Debug)]
pub struct Summary<'a> {
    /// What to show.
    pub report: &'a Report,
    /// The most rows of the tree.
    pub rows: usize,
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_times(f)?;
        self.report.open_regions().iter().try_for_each(|line| writeln!(f, "omnitrace: {line}"))?;
        self.report.notes().iter().try_for_each(|note| writeln!(f, "omnitrace: {note}"))?;
        match self.report.files.last().and_then(|file| file.parent()) {
            Some(folder) => writeln!(f, "omnitrace: files are in {}", Escaped(&folder.to_string_lossy())),
            None => Ok(()),
        }
    }
}

impl<'a> Summary<'a> {
    /// What is shown at the end of a run.
    pub fn short(report: &'a Report) -> Self {
        Self { report, rows: 20 }
    }

    /// Only the heading and the tables.
    pub(crate) fn write_times(&self, f: &mut impl fmt::Write) -> fmt::Result {
        let header = &self.report.header;
        let rank = header.rank.map(|rank| format!("rank {rank}, ")).unwrap_or_default();
        let threads = match self.report.thread_count() {
            1 => "1 thread".into(),
            count => format!("{count} threads"),
        };
        let (program, elapsed) = (Escaped(header.program()), duration(self.report.elapsed_ns() as f64));
        writeln!(f, "omnitrace: {program} ({rank}pid {}), {threads}, {elapsed}", header.pid)?;
        self.tree(f)?;
        self.hottest(f)
    }

    /// The functions in which most samples ended.
    fn hottest(&self, f: &mut impl fmt::Write) -> fmt::Result {
        let (profile, mut times) = (&self.report.sampled[0], BTreeMap::<&str, f64>::new());
        profile.rows.iter().for_each(|row| *times.entry(profile.name(row)).or_default() += row.exclusive.sum);
        let total: f64 = times.values().sum();
        let mut times = Vec::from_iter(times.into_iter().filter(|it| it.1 > 0.0));
        times.sort_by(|a, b| b.1.total_cmp(&a.1));
        if !times.is_empty() {
            writeln!(f, "{:>11} {:>11} {:>11}  sampled function", "share", "self", "")?;
        }
        times.iter().take(10).try_for_each(|&(name, ns)| {
            writeln!(
                f,
                "{:>10.1}% {:>11} {:>11}  {}",
                100.0 * ns / total,
                duration(ns),
                "",
                Escaped(name).cut(NAME_WIDTH)
            )
        })
    }

    fn tree(&self, f: &mut impl fmt::Write) -> fmt::Result {
        let view = View { collapse_threads: true, ..View::default() };
        let (profile, others) = Profile::longest(&self.report.replay, view, self.rows.max(1), |_| false);
        let rows = &profile.rows;
        if rows.is_empty() {
            return writeln!(f, "  no regions were recorded");
        }
        // No row is longer than its parent, which comes first, so the longest rows form a tree.
        let longest_first =
            |a: usize, b: usize| rows[b].inclusive.sum.total_cmp(&rows[a].inclusive.sum).then(a.cmp(&b));
        let mut chosen: Vec<_> = (0..rows.len()).collect();
        chosen.sort_by(|&a, &b| longest_first(a, b));
        chosen.truncate(self.rows);
        let shown = preorder_by(rows, chosen, longest_first);
        writeln!(f, "{:>11} {:>11} {:>11}  region", "total", "self", "calls")?;
        for (index, row) in shown.iter().map(|index| (index, &rows[*index])) {
            let (total, own) = (duration(row.inclusive.sum), duration(row.exclusive.sum));
            let indent = "  ".repeat((row.depth as usize).min(INDENTED_LEVELS));
            let name = Escaped(profile.name(row)).cut(NAME_WIDTH);
            let flag = if row.incomplete > 0 { " (incomplete)" } else { "" };
            let estimate =
                profile.estimates.get(index).map(|it| estimated(it, row.inclusive.sum)).unwrap_or_default();
            let lifetime = profile.metrics.get(&LIFETIME).and_then(|rows| rows.get(index));
            let lifetime =
                lifetime.map(|it| format!(" (in polls; lives {})", duration(it.sum))).unwrap_or_default();
            writeln!(f, "{total:>11} {own:>11} {:>11}  {indent}{name}{lifetime}{estimate}{flag}", row.calls)?;
        }
        match others + rows.len() - shown.len() {
            0 => Ok(()),
            more => writeln!(f, "{:37}and {more} more", ""),
        }
    }
}
