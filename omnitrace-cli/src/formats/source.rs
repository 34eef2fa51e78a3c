//! Functions' source, with the sampled time on each line.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Error, Result, Write};
use std::path::Path;

use omnitrace_analysis::merged::{Merged, Node};
use omnitrace_report::{Escaped, duration};

/// So many lines are shown on each side of one that has time.
pub const CONTEXT: u32 = 4;

/// The tree's nodes are the functions' lines.
pub fn write(out: &mut dyn Write, merged: &Merged) -> Result<()> {
    let mut functions = BTreeMap::<(&str, &str), BTreeMap<u32, &Node>>::new();
    for node in &merged.nodes {
        let (file, line) = node.source.as_ref().map_or(("", 0), |it| (&it.0, it.1));
        functions.entry((&node.name, file)).or_default().insert(line, node);
    }
    for ((name, file), lines) in functions {
        if file.is_empty() {
            let time = duration(lines.values().map(|node| node.total_ns).sum());
            writeln!(out, "omnitrace: {time} in {} has no lines; build with -g for them", Escaped(name))?;
            continue;
        }
        writeln!(out, "omnitrace: {} in {}", Escaped(name), Escaped(file))?;
        match read(Path::new(file)) {
            Ok(text) => write_lines(out, &lines, Some(text.trim_start_matches('\u{feff}')))?,
            Err(error) => {
                writeln!(out, "omnitrace: cannot read that file: {error}")?;
                write_lines(out, &lines, None)?;
            }
        }
    }
    merged.warnings().iter().try_for_each(|line| writeln!(out, "omnitrace: {line}"))
}

/// The path comes from a binary, and a pipe or a device there would never end.
pub fn read(path: &Path) -> Result<String> {
    if !path.metadata()?.is_file() {
        return Err(Error::other("it is not a regular file"));
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).into())
}

fn write_lines(out: &mut dyn Write, lines: &BTreeMap<u32, &Node>, text: Option<&str>) -> Result<()> {
    let (source, context) = (Vec::from_iter(text.unwrap_or_default().lines()), text.map_or(0, |_| CONTEXT));
    writeln!(out, "{:>11} {:>11} {:>6}", "total", "self", "line")?;
    let mut last = 0;
    for &sampled in lines.keys() {
        let (first, end) = (sampled.saturating_sub(context).max(last + 1), sampled.saturating_add(context));
        if last > 0 && first > last + 1 && text.is_some() {
            writeln!(out, "{:>30}", "...")?;
        }
        for number in first..=end.min(source.len() as u32).max(sampled) {
            let times = lines.get(&number).map(|node| [node.total_ns, node.self_ns].map(duration));
            let ([total, own], line) =
                (times.unwrap_or_default(), source.get(number as usize - 1).unwrap_or(&""));
            let line = line.replace('\t', "    ");
            writeln!(out, "{total:>11} {own:>11} {number:>6}  {}", Escaped(&line).cut(160))?;
            last = number;
        }
    }
    Ok(())
}
