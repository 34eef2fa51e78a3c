//! A verdict as a table, as Markdown and as JSON.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use omnitrace_analysis::diff::{Change, Comparison, Measure, PathId, Rule, Verdict};
use omnitrace_report::{Escaped, duration};
use serde_json::json;

/// A path is cut to this many characters.
const PATH_WIDTH: usize = 120;
const USUAL_ROWS: usize = 30;
const MARKDOWN_ROWS: usize = 10;

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// For a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page, for a browser
    Html,
}

impl Format {
    /// The format that a file's name suggests.
    pub fn of(path: &Path) -> Self {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Self::from_str(if ending == "htm" { "html" } else { &ending }, true).unwrap_or(Self::Text)
    }
}

pub struct Answer {
    /// Its name, if several are compared.
    pub benchmark: Option<String>,
    pub comparison: Comparison,
    pub rule: Rule,
    /// The name of the rule's measure or component.
    pub by: String,
    pub verdict: Verdict,
    /// What the profiles lack.
    pub losses: Vec<String>,
}

/// The page is not written here.
pub fn write(out: &mut dyn Write, answers: &[Answer], format: Format, top: Option<usize>) -> Result<()> {
    let failures = answers.iter().filter(|it| it.verdict.fails()).count();
    match (format, answers) {
        (Format::Text | Format::Html, _) => answers.iter().try_for_each(|it| it.write_text(out, top)),
        (Format::Markdown, _) => answers.iter().try_for_each(|it| it.write_markdown(out, top)),
        (Format::Json, [only @ Answer { benchmark: None, .. }]) => only.write_json(out, top),
        (Format::Json, _) => {
            write!(out, "{{\"regression\":{},\"benchmarks\":[", failures > 0)?;
            for (at, answer) in answers.iter().enumerate() {
                write!(out, "{}", if at > 0 { "," } else { "" })?;
                answer.write_json(out, top)?;
            }
            Ok(writeln!(out, "]}}")?)
        }
    }
}

/// Users' text as a code span in a table's cell.
fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'").replace('|', "\\|"))
}

impl Answer {
    /// The first changes, and every regression.
    pub fn rows(&self, top: usize) -> impl Iterator<Item = &Change> {
        let numbered = self.verdict.changes.iter().enumerate();
        numbered.filter(move |(at, change)| *at < top || change.is_regression).map(|(_, change)| change)
    }

    pub fn unit(&self) -> &str {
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

    /// What the figures are.
    pub fn method(&self) -> String {
        let [before, after] = self.comparison.runs;
        let meaning = match self.rule.measure {
            Measure::Total => "summed over threads and processes",
            Measure::Elapsed => "on the slowest rank or thread",
            Measure::PerCall | Measure::Life | Measure::Percentile => "for one call",
            Measure::Component if !self.comparison.are_benchmarks => "over all threads and processes",
            Measure::PerIteration | Measure::Component => "for one call of the outermost region",
        };
        let lives = if self.rule.async_by_life { "; async functions by their mean life" } else { "" };
        format!("means of {before} and {after} runs, {meaning} (--by {}){lives}", Escaped(&self.by))
    }

    /// Why a gate that has passed proves little. `quote` sets off users' text.
    fn doubt(&self, quote: impl Fn(&str) -> String) -> Option<String> {
        let change = self.verdict.doubt()?;
        let (path, noise) = (quote(&self.label(change.path)), quote(&self.amount(change.noise)));
        Some(format!(
            "the noise of {path} is {noise}, which is more than the limit and may hide a regression; record more runs"
        ))
    }

    fn write_text(&self, out: &mut dyn Write, top: Option<usize>) -> Result<()> {
        let name = self.benchmark.as_ref().map(|it| format!("{}: ", Escaped(it))).unwrap_or_default();
        writeln!(out, "omnitrace: {name}{}", self.method())?;
        writeln!(out, "{:>11} {:>11} {:>12} {:>9} {:>11}  path", "before", "after", "change", "", "noise")?;
        for change in self.rows(top.unwrap_or(USUAL_ROWS)) {
            let [before, after, growth, share, noise, path] = self.cells(change);
            let flag = if change.is_regression { "  REGRESSION" } else { "" };
            writeln!(out, "{before:>11} {after:>11} {growth:>12} {share:>9} {noise:>11}  {path}{flag}")?;
        }
        if let Some(path) = self.verdict.explained_by {
            writeln!(out, "omnitrace: most of the change is in {}", self.label(path))?;
        }
        self.doubt(str::to_owned).iter().try_for_each(|it| writeln!(out, "omnitrace: {it}"))?;
        Ok(())
    }

    fn write_markdown(&self, out: &mut dyn Write, top: Option<usize>) -> Result<()> {
        let name =
            self.benchmark.as_ref().map_or("omnitrace".into(), |it| code(&Escaped(it).cut(PATH_WIDTH)));
        let flag = |is_regression| if is_regression { "**regression**" } else { "" };
        writeln!(out, "### {name}{}\n", if self.verdict.fails() { ": regression" } else { "" })?;
        writeln!(out, "| Path | Before | After | Change | Noise | |\n|---|--:|--:|--:|--:|---|")?;
        for change in self.rows(top.unwrap_or(MARKDOWN_ROWS)) {
            let [before, after, _, share, noise, path] = self.cells(change);
            // A component's unit is users' text too.
            let [before, after, noise] =
                [before, after, noise].map(|it| if self.unit() == "ns" { it } else { code(&it) });
            writeln!(
                out,
                "| {} | {before} | {after} | {share} | {noise} | {} |",
                code(&path),
                flag(change.is_regression)
            )?;
        }
        writeln!(out, "\nThese are {}.", self.method())?;
        if let Some(path) = self.verdict.explained_by {
            writeln!(out, "Most of the change is in {}.", code(&self.label(path)))?;
        }
        self.doubt(code).iter().try_for_each(|it| writeln!(out, "\nThe gate has passed, but {it}."))?;
        self.losses.iter().try_for_each(|loss| {
            writeln!(out, "\nA profile lacks events: {}", code(&Escaped(loss).to_string()))
        })?;
        Ok(writeln!(out)?)
    }

    /// Before, after, the growth, the same in percent, the noise and the path.
    fn cells(&self, change: &Change) -> [String; 6] {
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
        let life = if change.measure == Measure::Life { " (life)" } else { "" };
        [before, after, growth, share, noise, self.label(change.path) + life]
    }

    /// Each change is written by itself, since together they spell out the square of the depth.
    fn write_json(&self, out: &mut dyn Write, top: Option<usize>) -> Result<()> {
        let Self { comparison, verdict, .. } = self;
        let head = json!({
            "benchmark": self.benchmark, "by": self.by, "unit": self.unit(), "runs": comparison.runs, "losses": self.losses,
            "regression": verdict.fails(), "explained_by": verdict.explained_by.map(|path| comparison.names(path)),
            "too_noisy": verdict.doubt().map(|it| comparison.names(it.path)),
        })
        .to_string();
        write!(out, "{},\"changes\":[", &head[..head.len() - 1])?;
        for (at, change) in self.rows(top.unwrap_or(usize::MAX)).enumerate() {
            let row = json!({
                "path": comparison.names(change.path),
                "by": if change.measure == self.rule.measure { &self.by } else { change.measure.name() },
                "before": change.figures[0], "after": change.figures[1],
                "noise": (comparison.runs != [1, 1]).then_some(change.noise), "regression": change.is_regression,
            });
            write!(out, "{}\n{row}", if at > 0 { "," } else { "" })?;
        }
        Ok(writeln!(out, "]}}")?)
    }
}
