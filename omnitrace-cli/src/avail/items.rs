//! The overview of components, gauges and GPU libraries.

use std::fmt::{Result, Write};

use omnitrace_core::avail::Item;

/// The width of the overview.
const WIDTH: usize = 100;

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
