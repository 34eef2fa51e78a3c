//! The metadata file: who ran what, with which settings. It can serve as a config file.
//!
//! The environment is left out on purpose: it often holds secrets, and these files get shared.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use omnitrace_journal::Status;
use omnitrace_journal::format::VERSION;
use omnitrace_settings::{ALL, PREFIX, Setting};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Report;

/// Most of the file is the settings. As a tree of JSON values they would be a good part of a short program's exit.
#[derive(Serialize)]
struct Metadata<'a> {
    info: Value,
    notes: Vec<String>,
    output: Vec<Cow<'a, str>>,
    settings: BTreeMap<String, Entry<'a>>,
    threads: Vec<Value>,
}

#[derive(Serialize)]
struct Entry<'a> {
    description: &'a str,
    environ: String,
    initial: &'a str,
    value: &'a str,
}

pub(crate) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Report { header, replay, settings, .. } = report;
    let mut info = json!({
        "OMNITRACE_VERSION": header.version,
        "JOURNAL_FORMAT": VERSION,
        "RUN": header.run,
        "HOST": header.host,
        "BOOT": header.boot,
        "PID": header.pid,
        "RANK": header.rank,
        "SESSION": header.session,
        "COMMAND": header.command,
        "CLOCK": header.clock,
        "START_UNIX_NS": header.start_unix_ns,
        "START_MONOTONIC_NS": header.start_ns,
        "ELAPSED_NS": report.elapsed_ns(),
        "FINISHED": replay.status == Status::Finished,
    });
    for (key, value) in header.facts.iter().map(|(key, value)| (key, value)).chain(&replay.facts) {
        info[key] = json!(value);
    }
    let entry = |setting: &Setting| {
        let environ = format!("{PREFIX}{}", setting.key);
        let (description, initial) = (setting.about(), setting.default);
        (environ.clone(), Entry { description, environ, initial, value: settings.text(setting) })
    };
    let names = report.files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy()));
    let threads = replay.threads.values().map(|it| {
        let mut thread = json!({ "number": it.number, "tid": it.tid, "name": it.name });
        if let Some(scheduling) = replay.scheduling_of(it.number) {
            thread["cpus"] = json!(ranges(scheduling.cpus()));
            thread["cpu_ns"] = json!(scheduling.cpu_ns);
            thread["runnable_ns"] = json!(scheduling.runnable_ns);
        }
        thread
    });
    let metadata = Metadata {
        info,
        notes: report.notes(),
        output: names.collect(),
        settings: ALL.iter().map(entry).collect(),
        threads: threads.collect(),
    };
    let file = BTreeMap::from([("omnitrace", BTreeMap::from([("metadata", metadata)]))]);
    serde_json::to_writer_pretty(&mut *out, &file)?;
    writeln!(out)
}

/// As the kernel lists CPUs: `0-3,8`.
fn ranges(cpus: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(cpus.chunk_by(|&a, &b| a.wrapping_add(1) == b).map(range)).join(",")
}
