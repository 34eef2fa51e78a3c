//! `omnitrace table`: a run as rows for the Python package, which carries this command. It is no public interface.
//!
//! Each line is JSON. The first is an object with the `columns` and the `warnings`, and each other one is a row.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use omnitrace_analysis::merged::{Merged, Order};
use omnitrace_analysis::stream::{self, Event, Kind, Names, Stream};
use omnitrace_analysis::{Run, Runs};
use serde_json::{Map, Value, json};

use crate::formats::deliver;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Table {
    Regions,
    Slices,
    Counters,
}

/// Print a table of a run for the Python package.
#[derive(clap::Args)]
pub struct Options {
    table: Table,
    /// An output folder, a folder above one, or a journal
    folder: PathBuf,
}

impl Table {
    fn columns(self) -> Vec<&'static str> {
        Vec::from_iter(
            match self {
                Self::Regions => "path name depth calls incomplete total_ns self_ns p50_ns p90_ns p99_ns",
                Self::Slices => {
                    "start_ns pid rank name category kind duration_ns thread depth queue complete fields"
                }
                Self::Counters => "time_ns pid rank name value unit",
            }
            .split(' '),
        )
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Runs { newest: run, unreadable, .. } = Runs::find(&options.folder)?;
    let merged = Merged::whole(&run, !matches!(options.table, Table::Regions));
    let mut warnings = merged.warnings();
    warnings.extend(unreadable.iter().map(ToString::to_string));
    deliver(None, |out| {
        writeln!(out, "{}", json!({"columns": options.table.columns(), "warnings": warnings}))?;
        match options.table {
            Table::Regions => regions(out, &merged),
            Table::Slices => timeline(out, &run, is_slice, slice),
            Table::Counters => timeline(out, &run, |kind| matches!(kind, Kind::Counter(_)), reading),
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn regions(out: &mut dyn Write, merged: &Merged) -> Result<()> {
    let mut path = Vec::<&str>::new();
    for at in merged.shown(Order::Total, usize::MAX) {
        let node = &merged.nodes[at];
        path.truncate(node.depth);
        path.push(&node.name);
        let [p50, p90, p99] = [500, 900, 990].map(|per_mille| node.durations()?.quantile(per_mille));
        let [total, own] = [node.total_ns, node.self_ns].map(|ns| ns.round() as u64);
        let (path, name) = (path.join(" > "), &*node.name);
        let row = json!([path, name, node.depth, node.calls, node.incomplete, total, own, p50, p90, p99]);
        writeln!(out, "{row}")?;
    }
    Ok(())
}

/// Each row starts with the event's time and its process.
fn timeline(
    out: &mut dyn Write,
    run: &Run,
    keep: fn(&Kind) -> bool,
    cells: fn(Event, &Names) -> Option<Vec<Value>>,
) -> Result<()> {
    let stream = Stream::of(run, keep)?;
    for event in stream.events()? {
        let event = event?;
        let header = run.processes[event.process as usize].header();
        let place = [json!(event.ns.saturating_sub(run.start_ns)), json!(header.pid), json!(header.rank)];
        if let Some(cells) = cells(event, &stream.names) {
            writeln!(out, "{}", Value::from_iter(place.into_iter().chain(cells)))?;
        }
    }
    Ok(())
}

fn is_slice(kind: &Kind) -> bool {
    matches!(kind, Kind::Region { .. } | Kind::Mark { .. } | Kind::Span { .. } | Kind::Work(_))
}

fn slice(event: Event, names: &Names) -> Option<Vec<Value>> {
    let (kind, on_thread, queue, complete) = match &event.kind {
        &Kind::Region { thread, depth, complete } => ("region", Some((thread, depth)), None, complete),
        &Kind::Mark { thread, depth, .. } => ("mark", Some((thread, depth)), None, true),
        &Kind::Span { complete } => ("span", None, None, complete),
        Kind::Work(work) => ("device", None, Some(&*names[work.queue].text), true),
        _ => return None,
    };
    let name = &names[event.name];
    let mut fields = event.fields.into_iter().map(|(key, it)| (names[key].text.to_string(), value(it)));
    let title = matches!(event.kind, Kind::Mark { titled: true, .. }).then(|| fields.next()).flatten();
    let (thread, depth) = on_thread.unzip();
    Some(vec![
        title.map_or_else(|| json!(*name.text), |it| it.1),
        json!(*name.category),
        json!(kind),
        json!(event.duration_ns),
        json!(thread),
        json!(depth),
        json!(queue),
        json!(complete),
        Map::from_iter(fields).into(),
    ])
}

fn reading(event: Event, names: &Names) -> Option<Vec<Value>> {
    let (Kind::Counter(value), name) = (event.kind, &names[event.name]) else { return None };
    Some(vec![json!(*name.text), json!(value), json!(*name.unit)])
}

fn value(value: stream::Value) -> Value {
    match value {
        stream::Value::Integer(it) => i64::try_from(it).map_or(json!(it as u64), Value::from),
        stream::Value::Float(it) => it.into(),
        stream::Value::Bool(it) => it.into(),
        stream::Value::Text(it) => it.into(),
    }
}
