//! The metadata file: who ran what, with which settings. It can serve as a config file.
//!
//! The environment is left out on purpose: it often holds secrets, and these files get shared.

use std::io::{self, Write};

use omnitrace_journal::Status;
use omnitrace_journal::format::VERSION;
use omnitrace_settings::{ALL, PREFIX};
use serde_json::{Map, json};

use crate::Report;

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
    let mut values = Map::new();
    for setting in ALL {
        let key = format!("{PREFIX}{}", setting.key);
        let entry = json!({
            "environ": key,
            "description": setting.about(),
            "initial": setting.default,
            "value": settings.text(setting),
        });
        values.insert(key, entry);
    }
    let names = report.files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy()));
    let threads =
        replay.threads.values().map(|it| json!({ "number": it.number, "tid": it.tid, "name": it.name }));
    let metadata = json!({
        "info": info,
        "threads": threads.collect::<Vec<_>>(),
        "notes": report.notes(),
        "output": names.collect::<Vec<_>>(),
        "settings": values,
    });
    serde_json::to_writer_pretty(&mut *out, &json!({ "omnitrace": { "metadata": metadata } }))?;
    writeln!(out)
}
