//! A verdict as a table, and as JSON.

use std::io::Write;

use anyhow::Result;
use omnitrace_analysis::diff::{Change, Comparison, Measure, PathId, Rule, Verdict};
use omnitrace_report::{Escaped, duration};
use serde_json::json;

/// A path is cut to this many characters.
const PATH_WIDTH: usize = 120;
const USUAL_ROWS: usize = 30;

pub struct Answer<'a> {
    pub comparison: &'a Comparison,
    pub rule: Rule,
    /// The name of the rule's measure or component.
    pub by: &'a str,
    pub verdict: &'a Verdict,
    /// What the profiles lack.
    pub losses: &'a [String],
}

impl Answer<'_> {
    /// The first changes, and every regression.
    fn rows(&self, top: usize) -> impl Iterator<Item = &Change> {
        let numbered = self.verdict.changes.iter().enumerate();
        numbered.filter(move |(at, change)| *at < top || change.is_regression).map(|(_, change)| change)
    }

    fn unit(&self) -> &str {
        let component = self.comparison.component().filter(|_| self.rule.measure == Measure::Component);
        component.map_or("ns", |it| &it.unit)
    }

    fn amount(&self, figure: f64) -> String {
        match self.unit() {
            "ns" if figure < 0.0 => format!("-{}", duration(-figure)),
            "ns" => duration(figure),
            unit => format!("{} {}", (figure * 100.0).round() / 100.0, Escaped(unit)).trim_end().into(),
        }
    }

    fn label(&self, path: PathId) -> String {
        let mut names = self.comparison.names(path);
        // The middle of a deep path would only be cut out.
        if names.len() > 2 * PATH_WIDTH {
            names.drain(PATH_WIDTH..names.len() - PATH_WIDTH);
        }
        match self.rule.measure {
            _ if !names.is_empty() => Escaped(&names.join(" > ")).cut(PATH_WIDTH),
            Measure::Elapsed if !self.comparison.is_excerpt => "(whole run)".into(),
            _ => "(all regions)".into(),
        }
    }

    pub fn write_text(&self, out: &mut dyn Write, top: Option<usize>) -> Result<()> {
        let [before, after] = self.comparison.runs;
        let meaning = match self.rule.measure {
            Measure::Total => "summed over threads and processes",
            Measure::Elapsed => "on the slowest rank or thread",
            Measure::PerCall | Measure::Life => "for one call",
            Measure::PerIteration => "for one call of the outermost region",
            Measure::Component => "over all threads and processes",
        };
        let lives = if self.rule.async_by_life { "; async functions by their mean life" } else { "" };
        writeln!(
            out,
            "omnitrace: means of {before} and {after} runs, {meaning} (--by {}){lives}",
            Escaped(self.by)
        )?;
        writeln!(out, "{:>11} {:>11} {:>12} {:>9} {:>11}  path", "before", "after", "change", "", "noise")?;
        self.rows(top.unwrap_or(USUAL_ROWS)).try_for_each(|change| self.write_row(out, change))?;
        if let Some(path) = self.verdict.explained_by {
            writeln!(out, "omnitrace: most of the change is in {}", self.label(path))?;
        }
        Ok(())
    }

    fn write_row(&self, out: &mut dyn Write, change: &Change) -> Result<()> {
        let [before, after] = change.figures.map(|figure| figure.map_or("-".into(), |it| self.amount(it)));
        let share = match change.figures {
            [None, _] => "new".into(),
            [_, None] => "vanished".into(),
            [Some(0.0), _] if change.growth != 0.0 => "from 0".into(),
            [Some(before), _] => {
                format!("{:+.1}%", 100.0 * change.growth / before.abs().max(f64::MIN_POSITIVE))
            }
        };
        let growth =
            format!("{}{}", if change.growth < 0.0 { '-' } else { '+' }, self.amount(change.growth.abs()));
        let noise = if self.comparison.runs == [1, 1] { "unknown".into() } else { self.amount(change.noise) };
        let (path, life) =
            (self.label(change.path), if change.measure == Measure::Life { " (life)" } else { "" });
        let flag = if change.is_regression { "  REGRESSION" } else { "" };
        Ok(writeln!(out, "{before:>11} {after:>11} {growth:>12} {share:>9} {noise:>11}  {path}{life}{flag}")?)
    }

    /// Each change is written by itself, since together they spell out the square of the depth.
    pub fn write_json(&self, out: &mut dyn Write, top: Option<usize>) -> Result<()> {
        let Self { comparison, verdict, .. } = self;
        let head = json!({
            "by": self.by, "unit": self.unit(), "runs": comparison.runs, "losses": self.losses,
            "regression": verdict.fails(), "explained_by": verdict.explained_by.map(|path| comparison.names(path)),
        })
        .to_string();
        write!(out, "{},\"changes\":[", &head[..head.len() - 1])?;
        for (at, change) in self.rows(top.unwrap_or(usize::MAX)).enumerate() {
            let row = json!({
                "path": comparison.names(change.path),
                "by": if change.measure == self.rule.measure { self.by } else { change.measure.name() },
                "before": change.figures[0], "after": change.figures[1],
                "noise": (comparison.runs != [1, 1]).then_some(change.noise), "regression": change.is_regression,
            });
            write!(out, "{}\n{row}", if at > 0 { "," } else { "" })?;
        }
        Ok(writeln!(out, "]}}")?)
    }
}
