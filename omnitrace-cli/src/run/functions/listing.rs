//! Writes and prints the lists of functions, and sums them up.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use omnitrace_functions::lists::{self, List, Row};
use omnitrace_functions::{Plan, Selection};
use omnitrace_journal::demangle;
use omnitrace_report::Escaped;
use omnitrace_settings::Settings;

use crate::stderr::say;

/// How a list is printed. `+` adds the signatures.
pub const STYLES: [&str; 5] = ["functions", "functions+", "modules", "pair", "pair+"];

pub struct Listing {
    /// Nothing runs, and no binary is written.
    pub is_simulated: bool,
    pub as_text: bool,
    pub as_json: bool,
    /// Each with its style.
    pub printed: Vec<(List, String)>,
}

impl Listing {
    pub fn show(
        &self,
        plans: &[Plan],
        selection: &Selection,
        folder: &Path,
        settings: &Settings,
    ) -> Result<()> {
        let rows = Vec::from_iter(plans.iter().flat_map(|it| lists::rows(it, selection)));
        lists::write(folder, &rows, self.as_text, self.as_json)
            .with_context(|| format!("cannot write into {}", folder.display()))?;
        // The output of a program that runs is its own.
        let out: Box<dyn Write> =
            if self.is_simulated { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
        let mut out = BufWriter::new(out);
        for (list, style) in &self.printed {
            let lines =
                BTreeSet::from_iter(rows.iter().filter(|it| list.has(it.function)).map(|it| line(it, style)));
            lines.iter().try_for_each(|it| writeln!(out, "{it}"))?;
        }
        out.flush()?;
        for plan in plans {
            plan.refusal
                .inspect(|why| say(format_args!("no function of {} is patched: {why}", plan.file_name())));
        }
        (settings.verbose >= 0).then(|| say(summary(plans, &rows, folder)));
        Ok(())
    }
}

fn line(Row { module, name, function }: &Row, style: &str) -> String {
    let signature = function
        .symbol
        .as_ref()
        .filter(|_| style.ends_with('+'))
        .and_then(|it| demangle::declaration(it, true, true));
    let name = signature.map_or_else(|| name.clone(), |it| Escaped(&it).to_string());
    match style.trim_end_matches('+') {
        "modules" => module.clone(),
        "pair" => format!("[{module}] --> [{name}][{}]", function.instructions),
        _ => name,
    }
}

fn summary(plans: &[Plan], rows: &[Row], folder: &Path) -> String {
    const NAMED: usize = 4;
    let count = |is_it: fn(&Row) -> bool| rows.iter().filter(|it| is_it(it)).count();
    let (patched, filtered) = (
        count(|it| it.function.patch.is_ok()),
        count(|it| it.function.patch.is_err_and(|it| it.is_wanted())),
    );
    let mut largest = Vec::from_iter(plans);
    largest.sort_by_key(|it| std::cmp::Reverse(it.functions.len()));
    let names = Vec::from_iter(largest.iter().take(NAMED).map(|it| it.file_name())).join(", ");
    let more =
        plans.len().checked_sub(NAMED + 1).map(|it| format!(" and {} more", it + 1)).unwrap_or_default();
    let filtered = if filtered > 0 { format!(", and filters leave out {filtered}") } else { String::new() };
    format!(
        "{patched} of {} functions are patched, in {names}{more}{filtered}: {}",
        rows.len(),
        folder.display()
    )
}
