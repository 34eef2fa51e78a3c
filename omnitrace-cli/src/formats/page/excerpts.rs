//! The source around the lines that have samples.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use omnitrace_analysis::overview::Tree;
use omnitrace_report::Escaped;
use serde_json::{Value, json};

use crate::formats::source::{CONTEXT, read};

/// So many lines have their source, the longest first.
const MOST_LINES: usize = 2000;

/// For each of the tree's files: its path, and some of its lines by number or else why it cannot be read.
pub fn of(samples: &Tree, left_out: &mut Vec<String>) -> Vec<Value> {
    let files = samples.lines();
    let lines =
        files.iter().enumerate().flat_map(|(at, it)| it.1.iter().map(move |(&line, &ns)| (ns, at, line)));
    let mut lines = Vec::from_iter(lines);
    if lines.len() > MOST_LINES {
        left_out.push(format!("only the {MOST_LINES} longest lines have their source; --source prints any"));
    }
    lines.sort_by_key(|&it| Reverse(it));
    lines.truncate(MOST_LINES);
    let excerpt = |(at, (path, _)): (usize, &(&str, _))| {
        let mut wanted = lines.iter().filter(|it| it.1 == at).map(|it| it.2).peekable();
        let text = if wanted.peek().is_some() { read(Path::new(path)) } else { Ok(String::new()) };
        let source =
            Vec::from_iter(text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}').lines());
        let numbers =
            wanted.flat_map(|line| line.saturating_sub(CONTEXT).max(1)..=line.saturating_add(CONTEXT));
        let lines = numbers.filter_map(|number| {
            Some((number, Escaped(&source.get(number as usize - 1)?.replace('\t', "    ")).cut(160)))
        });
        let (lines, error) = (BTreeMap::from_iter(lines), text.as_ref().err().map(ToString::to_string));
        json!({ "path": Escaped(path).cut(400), "lines": lines, "error": error })
    };
    files.iter().enumerate().map(excerpt).collect()
}
