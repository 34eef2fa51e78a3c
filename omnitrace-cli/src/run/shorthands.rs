//! rocprof-sys-run's flags that stand for whole sets of settings. Any other flag beats them.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::{Context, Result, bail};
use clap::{Arg, ArgAction, ArgMatches};
use omnitrace_report::Escaped;
use omnitrace_settings::{PREFIX, Settings};
use serde_json::{Map, json};

use super::presets::{self, PRESETS, pairs};
use crate::settings::{Pairs, pair};
use crate::stderr::say;

/// With one of these no program is run.
pub const QUESTIONS: [&str; 3] = ["list-presets", "explain", "export-config"];
/// Weakest first.
const SETS: [&str; 6] = ["preset", "gpu", "rocm", "cpu", "parallel", "output-format"];
const RUNTIMES: [(&str, &str); 4] =
    [("mpi", "USE_MPIP"), ("openmp", "USE_OMPT"), ("kokkos", "USE_KOKKOSP"), ("rccl", "USE_NCCL")];

pub fn flags() -> [Arg; 9] {
    let flag = |name| Arg::new(name).long(name).hide(true);
    let optional = |name| flag(name).num_args(0..=1).default_missing_value("");
    [
        flag("preset")
            .value_name("NAME")
            .help("Start from a set of settings; --list-presets lists them")
            .hide(false),
        flag("list-presets").action(ArgAction::SetTrue),
        flag("explain"),
        optional("export-config"),
        optional("gpu"),
        optional("rocm"),
        optional("cpu"),
        optional("parallel"),
        flag("output-format").num_args(1..),
    ]
}

pub fn has(id: &str) -> bool {
    QUESTIONS.contains(&id) || SETS.contains(&id)
}

pub fn settings(matches: &ArgMatches) -> Result<Pairs> {
    let mut settings = Vec::new();
    for (flag, values) in SETS.into_iter().filter_map(|flag| Some((flag, matches.get_many::<String>(flag)?)))
    {
        let value = Vec::from_iter(values.cloned()).join(",");
        settings.extend(if flag == "preset" { preset(&value)? } else { set(flag, &value.to_lowercase())? });
    }
    Ok(settings.into_iter().map(|(key, value)| pair(&key, value)).collect())
}

fn preset(name: &str) -> Result<Pairs> {
    let (settings, idle) = presets::load(name)?;
    if !idle.is_empty() {
        say(format_args!("these entries of the preset have no effect here: {}", idle.join(", ")));
    }
    Ok(settings)
}

fn set(flag: &str, value: &str) -> Result<Pairs> {
    let words =
        Vec::from_iter(value.split([',', ' ']).filter(|word| !word.is_empty()).map(|word| match word {
            "temperature" => "temp",
            "usage" | "utilization" => "busy",
            "memory" if flag == "gpu" => "mem_usage",
            "memory" => "memory_copy",
            "omp" => "openmp",
            "txt" => "text",
            "perfetto" => "proto",
            word => word,
        }));
    let only = |known: &[&str]| match words.iter().find(|word| !known.contains(word)) {
        Some(word) => bail!("--{flag} takes {}, and not {word:?}", known.join(", ")),
        None => Ok(()),
    };
    let (list, has) = (words.join(","), |word| words.contains(&word));
    Ok(pairs(&match flag {
        "gpu" => format!("USE_ROCM_SMI=on USE_NVML=on AMD_SMI_METRICS={list}"),
        "rocm" => format!("USE_ROCTRACER=on ROCM_DOMAINS={list}"),
        "cpu" => format!("USE_SAMPLING=on SAMPLING_FREQ={}", if list.is_empty() { "100" } else { &list }),
        "parallel" => {
            only(&RUNTIMES.map(|it| it.0))?;
            let chosen = RUNTIMES.iter().filter(|it| words.is_empty() || has(it.0));
            chosen.map(|it| format!("{}=on ", it.1)).collect()
        }
        _ => {
            only(&["proto", "rocpd", "json", "text", "xml"])?;
            let [text, json, xml, rocpd] = ["text", "json", "xml", "rocpd"].map(has);
            // The trace is the nearest that we have to rocpd.
            let (trace, profile) = (has("proto") || rocpd, text || json || xml);
            format!(
                "TRACE={trace} PROFILE={profile} TEXT_OUTPUT={text} JSON_OUTPUT={json} TREE_OUTPUT={json} \
                 XML_OUTPUT={xml} USE_ROCPD={rocpd}"
            )
        }
    }))
}

/// Answers a flag of [`QUESTIONS`], and returns whether there was one.
pub fn answer(matches: &ArgMatches, settings: impl FnOnce() -> Result<Settings>) -> Result<bool> {
    let mut text = String::new();
    if matches.get_flag("list-presets") {
        PRESETS.iter().try_for_each(|(name, about, _)| writeln!(text, "{name:22}{about}"))?;
    } else if let Some(name) = matches.get_one::<String>("explain") {
        preset(name)?
            .iter()
            .try_for_each(|(key, value)| writeln!(text, "{PREFIX}{key} = {}", Escaped(value)))?;
    } else if let Some(path) = matches.get_one::<String>("export-config") {
        let given = settings()?.to_pairs().into_iter().filter(|it| it.0 != "CONFIG_FILE");
        let given =
            Map::from_iter(given.map(|(key, value)| (format!("{PREFIX}{key}"), json!({ "value": value }))));
        text = format!("{:#}\n", json!({ "omnitrace": { "settings": given } }));
        if !path.is_empty() {
            std::fs::write(path, std::mem::take(&mut text))
                .with_context(|| format!("cannot write {path}"))?;
        }
    } else {
        return Ok(false);
    }
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(true)
}
