//! The rows for a terminal, and as CSV.

use std::fmt::{self, Write};

use omnitrace_report::Escaped;

use super::flags::Options;
use super::rows::Row;
use crate::formats;

/// What the flags add to each row, with a title for each.
fn details(row: &Row, options: &Options) -> impl Iterator<Item = (&'static str, String)> {
    let if_it_measures = |text: &str| if row.measures { text.into() } else { String::new() };
    let all = [
        (options.string, "names", row.names.join(" ")),
        (options.categories.is_some(), "categories", row.categories.join(" ")),
        (options.value, "type", if_it_measures("double")),
        (options.filename, "file", if_it_measures(&row.name)),
    ];
    all.into_iter().filter(|it| it.0).map(|it| (it.1, it.2))
}

pub fn text(out: &mut String, rows: &[Row], options: &Options) -> fmt::Result {
    for section in rows.chunk_by(|a, b| a.section == b.section) {
        writeln!(out, "{}", section[0].section)?;
        for row in section {
            let Row { name, about, tags, .. } = row;
            let tags = if tags.is_empty() { String::new() } else { format!(" [{}]", tags.join(", ")) };
            match (&row.value, options.brief) {
                (Some(value), true) => writeln!(out, "  {name} = {}", Escaped(value))?,
                (Some(value), false) => writeln!(out, "  {name} = {}\n      {about}", Escaped(value))?,
                (None, true) => writeln!(out, "  {name}")?,
                (None, false) => writeln!(out, "  {name:26}{}{tags}", Escaped(about))?,
            }
            let indent = if row.value.is_some() { 6 } else { 28 };
            let obstacle = row.obstacle.iter().map(|reason| ("not available", reason.clone()));
            for (title, text) in details(row, options).filter(|it| !it.1.is_empty()).chain(obstacle) {
                writeln!(out, "{:indent$}{title}: {}", "", Escaped(&text))?;
            }
        }
    }
    Ok(())
}

pub fn csv(rows: &[Row], options: &Options) -> anyhow::Result<String> {
    let mut table =
        csv::WriterBuilder::new().delimiter(options.csv_separator.unwrap_or(b',')).from_writer(Vec::new());
    let titles = ["section", "name", "value", "description", "not_available"];
    table.write_record(titles.into_iter().chain(details(&Row::default(), options).map(|it| it.0)))?;
    for row in rows {
        let [value, obstacle] = [&row.value, &row.obstacle].map(|it| it.clone().unwrap_or_default());
        let cells = [row.section.into(), row.name.clone(), value, row.about.clone(), obstacle];
        let cells = cells.into_iter().chain(details(row, options).map(|it| it.1));
        let guarded =
            |cell: String| if cell.parse::<f64>().is_ok() { cell } else { formats::csv::text(&cell) };
        table.write_record(cells.map(guarded))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}
