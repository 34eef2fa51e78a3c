//! What `omnitrace explain --what-if` prints.

use std::io::{Result, Write};

use omnitrace_analysis::what_if::{Change, Found, PathPart, Prediction, Subject};
use omnitrace_report::{Escaped, duration};
use serde_json::{Value, json};

use crate::percent::percent;

/// The text has this many parts of the path, and the JSON more.
const MOST_PARTS: usize = 6;
const MOST_PARTS_IN_JSON: usize = 100;
/// Of the names that a change stands for, the text has so many.
const MOST_NAMES: usize = 3;

fn kind(found: &Found) -> &'static str {
    match found.subject {
        Some(Subject::Function) => "function",
        Some(Subject::Kernel) => "kernel",
        Some(Subject::Wait) => "wait",
        Some(Subject::Region) | None => "region",
    }
}

pub fn json(changes: &[Change], of: &Prediction) -> Value {
    let changes = changes.iter().zip(&of.found).map(|(change, found)| {
        json!({
            "name": change.name, "by_percent": change.percent, "kind": kind(found), "matches": found.names,
            "count": found.count, "total_ns": found.total_ns,
        })
    });
    let part = |it: &PathPart| json!({ "name": it.name, "rank": it.whose.rank, "thread": it.whose.thread, "path_ns": it.ns, "changed": it.is_changed });
    let saving_ns = of.elapsed_ns - of.predicted_ns;
    json!({
        "elapsed_ns": of.elapsed_ns, "predicted_ns": of.predicted_ns, "saving_ns": saving_ns,
        "program_percent": percent(saving_ns, of.elapsed_ns), "shortest_ns": of.shortest_ns, "off_path_ns": of.off_path_ns,
        "changes": Vec::from_iter(changes), "limit": of.limit, "limited_by": of.successor.as_ref().map(part),
        "path": Vec::from_iter(of.path.iter().take(MOST_PARTS_IN_JSON).map(part)), "assumptions": of.assumptions, "notes": of.notes,
    })
}

/// Such as "40 calls, 1.20 s in all".
fn described(change: &Change, found: &Found) -> String {
    let unit = match found.subject {
        Some(Subject::Function) => "sample",
        Some(Subject::Kernel) => "launch",
        _ => "call",
    };
    let ending = match found.count {
        1 => "",
        _ if unit == "launch" => "es",
        _ => "s",
    };
    let mut text = format!("{} {unit}{ending}", found.count);
    if !found.names.iter().eq([&change.name]) {
        let names = found.names.iter().take(MOST_NAMES).map(|it| format!("`{}`", Escaped(it).cut(80)));
        let more = found.names.len().checked_sub(MOST_NAMES + 1).map(|more| format!("{} more", more + 1));
        text += &format!(" of {}", Vec::from_iter(names.chain(more)).join(", "));
    }
    format!("{text}, {} in all", duration(found.total_ns as f64))
}

pub fn write(out: &mut dyn Write, changes: &[Change], of: &Prediction) -> Result<()> {
    writeln!(out)?;
    for (at, (change, found)) in changes.iter().zip(&of.found).enumerate() {
        let (word, name) = (if at == 0 { "If" } else { "and" }, Escaped(&change.name).cut(100));
        writeln!(out, "{word} `{name}` took {}% less time ({}),", change.percent, described(change, found))?;
    }
    let outcome = |ns: u64| {
        let saving_ns = of.elapsed_ns - ns;
        let [length, saving] = [ns, saving_ns].map(|ns| duration(ns as f64));
        format!("{length}: {saving} ({:.1}%) less", percent(saving_ns, of.elapsed_ns))
    };
    writeln!(out, "the run would take {}.\n\n{}", outcome(of.predicted_ns), of.limit)?;
    if changes.iter().any(|it| it.percent < 100.0) {
        writeln!(out, "At 100% the run would take {}.", outcome(of.shortest_ns))?;
    }

    writeln!(out, "\nThe critical path would be:")?;
    let shown =
        of.path.iter().take(MOST_PARTS).take_while(|it| percent(it.ns, of.predicted_ns) >= 1.0).count();
    let mut row = |ns: u64, text: &str| {
        writeln!(out, "{:>11} {:>4.0}%  {text}", duration(ns as f64), percent(ns, of.predicted_ns))
    };
    for part in &of.path[..shown] {
        let place =
            if part.whose.text.is_empty() { String::new() } else { format!(", on {}", part.whose.text) };
        row(
            part.ns,
            &format!(
                "{}{}{place}",
                Escaped(&part.name).cut(80),
                if part.is_changed { " (shortened)" } else { "" }
            ),
        )?;
    }
    if shown < of.path.len() {
        row(of.path[shown..].iter().map(|it| it.ns).sum(), "the rest")?;
    }

    writeln!(out, "\nThis assumes:")?;
    of.assumptions.iter().try_for_each(|line| writeln!(out, "- {line}"))?;
    if !of.notes.is_empty() {
        writeln!(out)?;
    }
    of.notes.iter().try_for_each(|note| writeln!(out, "omnitrace: {note}"))
}
