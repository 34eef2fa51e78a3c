//! Folded stacks: a line for each path, with its own nanoseconds.

use std::io::{Result, Write};

use omnitrace_analysis::merged::Merged;
use omnitrace_report::Escaped;

use super::call_path::CallPath;

/// The format has no escapes. A semicolon would split the name, a last word of digits would be read as a count, and
/// a first `#` as a comment, so each becomes a look-alike.
fn frame(name: &str) -> String {
    let mut name = Escaped(name).to_string().replace(';', "\u{ff1b}");
    if let Some((start, _)) =
        name.rsplit_once(' ').filter(|(_, last)| last.chars().all(|c| c.is_ascii_digit() || c == '.'))
    {
        name.replace_range(start.len()..=start.len(), "\u{a0}");
    }
    name.strip_prefix('#').map(|rest| format!("\u{ff03}{rest}")).unwrap_or(name)
}

pub fn write(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    let mut path = CallPath::default();
    shown.iter().map(|&at| &merged.nodes[at]).try_for_each(|node| {
        writeln!(out, "{} {:.0}", path.enter(node.depth, ";", &frame(&node.name)), node.self_ns)
    })
}
