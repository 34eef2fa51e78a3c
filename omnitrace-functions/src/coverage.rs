//! Which functions have run, and which never did.

use std::io::{self, Write};
use std::path::Path;

use crate::lists::{self, Row, replace};
use crate::marks::Marked;
use crate::selection::Selection;

/// Writes `coverage.txt` and `coverage.json` into the folder, and returns a line for the user.
///
/// Nothing is known of a function that could not be patched, so it counts as neither. One that is filtered out is not listed.
pub fn write<'a>(folder: &Path, binaries: &'a [Marked], selection: &'a Selection) -> io::Result<String> {
    let all = binaries.iter().flat_map(|it| lists::rows(&it.plan, selection).zip(&it.ran));
    let wanted = all.filter(|(row, _)| !row.function.patch.is_err_and(|it| it.is_wanted()));
    let known = |(row, &ran): (Row<'a>, &bool)| {
        let ran = row.function.patch.is_ok().then_some(ran);
        (row, ran)
    };
    let rows: Vec<_> = wanted.map(known).collect();
    let width = rows.iter().map(|it| it.0.module.len()).max().unwrap_or(0);
    let text = folder.join("coverage.txt");
    replace(&text, |out| {
        for module in rows.chunk_by(|a, b| a.0.module == b.0.module) {
            writeln!(out, "# {}: {}", module[0].0.module, share(module))?;
        }
        for (state, word) in [(Some(false), "never"), (Some(true), "ran"), (None, "unknown")] {
            for (Row { module, name, function }, _) in rows.iter().filter(|it| it.1 == state) {
                let reason = function.patch.err().map(|it| format!("  # {it}")).unwrap_or_default();
                writeln!(out, "{word:7}  {module:width$}  {name}{reason}")?;
            }
        }
        Ok(())
    })?;
    replace(&folder.join("coverage.json"), |out| {
        lists::json(out, "coverage", rows.iter().map(|it| (&it.0, it.1)))
    })?;
    Ok(format!("{}: {}", share(&rows), text.display()))
}

fn share(rows: &[(Row, Option<bool>)]) -> String {
    let [ran, never, unknown] =
        [Some(true), Some(false), None].map(|state| rows.iter().filter(|it| it.1 == state).count());
    let percent = 100.0 * ran as f64 / (ran + never).max(1) as f64;
    let rest = if unknown > 0 { format!(", and {unknown} more could not be watched") } else { String::new() };
    format!("{ran} of {} functions ran ({percent:.1}%){rest}", ran + never)
}
