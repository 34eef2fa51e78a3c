//! The page of one run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use omnitrace_analysis::findings::Diagnosis;
use omnitrace_analysis::merged::Order;
use omnitrace_analysis::overview::Overview;
use omnitrace_analysis::{Filter, Run};
use omnitrace_journal::replay::SHARED_THREAD;
use omnitrace_report::closing::{quoted, shell_word};
use omnitrace_report::{Escaped, SampleRows};
use omnitrace_settings::local_time;
use serde::Serialize;
use serde_json::{Value, json};

use super::{bundle, examination, excerpts};
use crate::formats::deliver;
use crate::progress;

/// A browser stays quick with this many paths in a tree.
const MOST_PATHS: usize = 20_000;

/// What the command line has asked for.
pub struct Request<'a> {
    pub folder: &'a Path,
    pub filter: &'a Filter,
    /// The run has all its processes.
    pub is_whole: bool,
    pub flat: bool,
    pub order: Order,
    pub top: Option<usize>,
    /// What else there is to say of the run.
    pub remarks: Vec<String>,
    /// What the folder's experiments predict.
    pub causal: Option<Value>,
}

#[derive(Serialize)]
struct Data {
    about: Value,
    causal: Option<Value>,
    #[serde(flatten)]
    examined: Examined,
    sources: Vec<Value>,
    #[serde(flatten)]
    overview: Overview,
}

/// These are of the whole time and of all threads, so a page with other filters than ranks has none.
#[derive(Default, Serialize)]
struct Examined {
    diagnosis: Option<Value>,
    gpus: Option<Value>,
    traffic: Option<Value>,
}

pub fn write_report(output: Option<&Path>, run: &Run, request: &Request<'_>) -> Result<()> {
    let bar = progress::bar(run)?;
    let mut count = (0..run.processes.len() as u64).cycle();
    let paths = request.top.map_or((Order::Total, MOST_PATHS), |top| (request.order, top));
    let overview = Overview::of(run, request.filter, paths, || bar.set_position(count.next().unwrap_or(0)));
    bar.finish_and_clear();
    let (mut overview, mut examined) = (overview?, Examined::default());
    if !request.filter.is_excerpt()
        && let Err(error) = examined.add(run, request.is_whole, &mut overview)
    {
        overview.notes.push(format!("there are no findings: {}", Escaped(&error.to_string())));
    }
    let mut left_out = Vec::new();
    let sources = excerpts::of(overview.samples(), &mut left_out);
    overview.left_out.append(&mut left_out);
    let data =
        Data { about: about(run, request), causal: request.causal.clone(), examined, sources, overview };
    deliver(output, |out| Ok(bundle::write(out, &BTreeMap::from([("report", data)]))?))
}

impl Examined {
    fn add(&mut self, run: &Run, is_whole: bool, overview: &mut Overview) -> Result<()> {
        let timelines = progress::timelines(run)?;
        let diagnosis = Diagnosis::of(&timelines)?;
        self.gpus = Some(examination::gpus(&diagnosis.gpus, &timelines));
        self.traffic = Some(examination::traffic(&timelines.stream.traffic, &mut overview.left_out));
        if is_whole {
            self.diagnosis = Some(examination::diagnosis(&diagnosis, &timelines));
            let unsaid =
                Vec::from_iter(diagnosis.notes.into_iter().filter(|it| !overview.notes.contains(it)));
            overview.notes.extend(unsaid);
            overview.add_ranks(&timelines);
            overview.add_critical_path(&timelines)?;
        }
        Ok(())
    }
}

fn about(run: &Run, request: &Request<'_>) -> Value {
    let (header, filter) = (run.processes[0].header(), request.filter);
    let threads = filter
        .threads
        .as_ref()
        .map(|wanted| Vec::from_iter((0..=SHARED_THREAD as usize).filter(|&number| wanted.contains(number))));
    let (view, search) = match &filter.sample_rows {
        SampleRows::Lines => ("lines", ""),
        SampleRows::CallersOf(name) => ("bottom-up", name.as_str()),
        _ if request.flat => ("functions", ""),
        _ if request.causal.is_some() => ("causal", ""),
        _ => ("summary", ""),
    };
    json!({
        "program": Escaped(run.benchmark().unwrap_or(run.program())).cut(100),
        "command": Escaped(&Vec::from_iter(header.command.iter().map(|it| shell_word(it))).join(" ")).cut(600),
        "started": local_time((header.start_unix_ns / 1_000_000_000) as i64, "%F %T"),
        "version": Escaped(&header.version).cut(40), "hosts": run.hosts, "folder": quoted(request.folder),
        "remarks": request.remarks,
        "filter": {
            "has_ranks": filter.ranks.is_some(), "threads": threads, "from_ns": filter.from_ns, "to_ns": filter.to_ns,
            "name": filter.name.as_ref().map(|it| shell_word(it.as_str())),
            "category": (!filter.categories.is_empty()).then(|| shell_word(&filter.categories.join(","))),
        },
        "opens": { "view": view, "search": search, "sampled": filter.sampled },
    })
}
