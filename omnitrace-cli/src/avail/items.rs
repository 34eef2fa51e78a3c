//! Lists of components, gauges and GPU libraries.

use std::fmt::{Result, Write};

use omnitrace_core::avail::Item;
use omnitrace_report::Escaped;

/// The width of the overview.
const WIDTH: usize = 100;

/// One entry for each, with why it does not work.
pub fn list(out: &mut String, title: &str, items: &[Item], brief: bool) -> Result {
    if !items.is_empty() {
        writeln!(out, "{title}")?;
    }
    for Item { name, about, tags, availability, .. } in items {
        let tags: Vec<_> = tags
            .iter()
            .filter_map(|tag| tag.strip_prefix("category::").or(tag.strip_prefix("tpls::")))
            .collect();
        let tags = if tags.is_empty() { String::new() } else { format!(" [{}]", tags.join(", ")) };
        let line = if brief { format!("  {name}") } else { format!("  {name:26}{}{tags}", Escaped(about)) };
        writeln!(out, "{line}")?;
        availability
            .as_ref()
            .err()
            .map_or(Ok(()), |reason| writeln!(out, "  {:26}not available: {}", "", Escaped(reason)))?;
    }
    Ok(())
}

/// How many work, and as many of their names as fit in two lines.
pub fn overview(out: &mut String, title: &str, flag: &str, items: &[Item]) -> Result {
    let names: Vec<_> =
        items.iter().filter(|item| item.availability.is_ok()).map(|item| &*item.name).collect();
    writeln!(
        out,
        "\n{title}: {} of {} work here. {flag} lists them, with the reasons.",
        names.len(),
        items.len()
    )?;
    let mut lines = vec![String::from(" ")];
    for name in names {
        match lines.last_mut() {
            Some(line) if line.len() + name.len() + 5 <= WIDTH => write!(line, " {name}")?,
            _ => lines.push(format!("  {name}")),
        }
    }
    let more = if lines.len() > 2 { " ..." } else { "" };
    lines.truncate(2);
    lines.retain(|line| line != " ");
    if lines.is_empty() { Ok(()) } else { writeln!(out, "{}{more}", lines.join("\n")) }
}
