//! The flags of `omnitrace run`. Each one stands for settings, as those of `omnitrace-run` do.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use omnitrace_settings::{ALL, Ranges};

use super::{functions, shorthands};
use crate::settings::{Pairs, pair};

/// What a flag's values become.
#[derive(Clone, Copy)]
enum Takes {
    /// The setting is on, unless a value follows.
    Switch(&'static str),
    /// The same for a timer, where any number but 0 and 1 is its rate. A delay and threads may follow.
    Timer(&'static str),
    /// An event, its period and threads.
    Overflow,
    /// One value for each of these settings, as far as there are values.
    Each(&'static [&'static str]),
    /// It is for a variable of the program's.
    Variable(&'static str),
    One(&'static str),
    /// Any number of values, joined by this separator.
    List(&'static str, &'static str),
    /// Words that each turn a setting on or off.
    Backends(&'static str),
    Output,
    Formats,
    /// The flag is accepted, since it asks for what happens anyway.
    Nothing,
}

use Takes::*;

/// Each flag's letter, its name, the name of its values, what they become, and its help if it is listed.
#[rustfmt::skip]
const FLAGS: &[(Option<char>, &str, &str, Takes, &str)] = &[
    (Some('o'), "output", "DIR", Output, "The output folder, and optionally a prefix for the files' names"),
    (Some('c'), "config", "FILE", List("CONFIG_FILE", ":"), "Config files"),
    (Some('T'), "trace", "BOOL", Switch("TRACE"), "Write the trace; alone, only that"),
    (Some('P'), "profile", "BOOL", Switch("PROFILE"), "Write the profile; alone, only that"),
    (Some('F'), "flat-profile", "BOOL", Switch("FLAT_PROFILE"), "One profile row for each name"),
    (None, "journal-only", "BOOL", Switch("JOURNAL_ONLY"), "Leave only the journals; `omnitrace report` writes the rest"),
    (Some('w'), "wait", "SECONDS", One("TRACE_DELAY"), "Wait this long before regions are recorded"),
    (Some('d'), "duration", "SECONDS", One("TRACE_DURATION"), "Then record for this long"),
    (None, "periods", "DELAY:DURATION[:REPEAT]", List("TRACE_PERIODS", ","), "Further times of recording"),
    (Some('v'), "verbose", "N", One("VERBOSE"), "-1 prints no summary; 1 lists every file"),
    (None, "trace-file", "FILE", One("PERFETTO_FILE"), "The trace's name"),
    (None, "trace-buffer-size", "KB", One("PERFETTO_BUFFER_SIZE_KB"), "The journal's size limit"),
    (None, "trace-fill-policy", "POLICY", One("PERFETTO_FILL_POLICY"), "discard or ring_buffer"),
    (None, "profile-format", "FORMAT", Formats, "Any of text, json, xml and console"),
    (Some('S'), "sample", "BOOL", Switch("USE_SAMPLING"), "Sample call stacks"),
    (None, "functions", "BOOL", Switch("FUNCTIONS"), "Patch the program's functions, so that each call is a region"),
    (Some('H'), "host", "BOOL", Switch("USE_PROCESS_SAMPLING"), "Read the gauges, also of a program that records nothing else"),
    (Some('D'), "device", "BOOL", Switch("USE_ROCM_SMI"), "Read the GPUs' gauges, also of a program that uses none"),
    (Some('I'), "include", "BACKEND", Backends("on"), "Turn these on"),
    (Some('E'), "exclude", "BACKEND", Backends("off"), "Turn these off"),
    (Some('C'), "cpu-events", "EVENT", List("PAPI_EVENTS", ","), "Perf counters for every region"),
    (Some('G'), "gpu-events", "EVENT", List("ROCM_EVENTS", ","), ""),
    (Some('f'), "sampling-freq", "HZ", One("SAMPLING_FREQ"), "How often"),
    (Some('t'), "tids", "THREAD", List("SAMPLING_TIDS", ","), ""),
    (None, "freq", "HZ", One("SAMPLING_FREQ"), ""),
    (None, "cputime", "HZ", Timer("SAMPLING_CPUTIME"), "Sample by CPU time, as is the default"),
    (None, "realtime", "HZ", Timer("SAMPLING_REALTIME"), "Sample by elapsed time, also while threads wait"),
    (None, "process-freq", "HZ", One("PROCESS_SAMPLING_FREQ"), ""),
    (None, "cpus", "CPU", List("SAMPLING_CPUS", ","), ""),
    (None, "gpus", "GPU", List("SAMPLING_GPUS", ","), ""),
    (None, "profile-diff", "PATH", Each(&["INPUT_PATH", "INPUT_PREFIX"]), ""),
    (None, "sample-cputime", "HZ", Timer("SAMPLING_CPUTIME"), ""),
    (None, "sample-realtime", "HZ", Timer("SAMPLING_REALTIME"), ""),
    (None, "sample-overflow", "EVENT", Overflow, ""),
    (None, "sampling-wait", "SECONDS", One("SAMPLING_DELAY"), ""),
    (None, "process-wait", "SECONDS", One("PROCESS_SAMPLING_DELAY"), ""),
    (None, "process-duration", "SECONDS", One("PROCESS_SAMPLING_DURATION"), ""),
    (None, "trace-clock-id", "CLOCK", One("TRACE_PERIOD_CLOCK_ID"), ""),
    (None, "ai-nics", "NIC", List("SAMPLING_AINICS", ","), ""),
    (None, "hsa-interrupt", "0|1", Variable("HSA_ENABLE_INTERRUPT"), ""),
    (Some('i'), "inlines", "BOOL", Switch("SAMPLING_INCLUDE_INLINES"), ""),
    (Some('L'), "trace-legacy", "BOOL", Switch("TRACE_LEGACY"), ""),
    (None, "trace-wait", "SECONDS", One("TRACE_DELAY"), ""),
    (Some('l'), "launcher", "PROGRAM", Nothing, ""),
    (None, "fork", "BOOL", Nothing, ""),
];

const BACKENDS: &[(&str, &str)] = &[
    ("amd-smi", "USE_ROCM_SMI"),
    ("kokkosp", "USE_KOKKOSP"),
    ("mpip", "USE_MPIP"),
    ("mutex-locks", "TRACE_THREAD_LOCKS"),
    ("ompt", "USE_OMPT"),
    ("rcclp", "USE_RCCLP"),
    ("rocm", "USE_ROCTRACER"),
    ("rocm-smi", "USE_ROCM_SMI"),
    ("rocprofiler", "USE_ROCPROFILER"),
    ("roctracer", "USE_ROCTRACER"),
    ("roctx", "USE_ROCTX"),
    ("rw-locks", "TRACE_THREAD_RW_LOCKS"),
    ("spin-locks", "TRACE_THREAD_SPIN_LOCKS"),
];

/// Takes `-PTH` apart. Each of those flags may have a value, so the letters after the first would be read as one.
pub fn split_switches(words: Vec<OsString>) -> Vec<OsString> {
    let ours = words.iter().position(|word| word == "--").unwrap_or(0);
    let is_run = words.get(1).is_some_and(|word| word == "run");
    let is_switch =
        |letter| FLAGS.iter().any(|flag| matches!(flag, (Some(it), _, _, Switch(_), _) if *it == letter));
    let split = |(at, word): (usize, OsString)| match word.to_str().and_then(|word| word.strip_prefix('-')) {
        Some(letters) if at < ours && letters.len() > 1 && letters.chars().all(is_switch) => {
            letters.chars().map(|letter| format!("-{letter}").into()).collect()
        }
        // rocprof-sys-run has a help for each topic.
        Some(flag) if flag.starts_with("-help=") && (at < ours || at == 2 && is_run) => vec!["--help".into()],
        _ => vec![word],
    };
    words.into_iter().enumerate().flat_map(split).collect()
}

/// How many values a flag has among `words`, if all must fit. The first word that does not may be the program.
fn count_values(words: &[OsString], short: Option<char>, long: &str, fits: fn(&str) -> bool) -> usize {
    let spellings = [format!("--{long}"), format!("-{}", short.unwrap_or('?'))];
    let after = words.split(|word| spellings.iter().any(|it| word == it.as_str())).skip(1);
    after.map(|words| words.iter().take_while(|it| it.to_str().is_some_and(fits)).count()).fold(1, usize::max)
}

fn is_timer(word: &str) -> bool {
    ["cputime", "realtime"].contains(&word)
}

fn is_number(word: &str) -> bool {
    word.parse::<f64>().is_ok_and(f64::is_finite)
        || word.starts_with(char::is_numeric) && word.parse::<Ranges>().is_ok()
}

/// The subcommand. Any long flag among `words` that it lacks is taken for a setting's key, so that the settings
/// can say what is wrong with it.
pub fn command(words: &[OsString]) -> Command {
    let program = Arg::new("command").value_name("COMMAND").help("The program and its arguments");
    let mut command = Command::new("run")
        .about("Record a program, finish its reports if it dies, and exit as it did")
        .after_help("Every setting is a flag too, as in --timing-units ms. `omnitrace avail -S` lists them.")
        .args_override_self(true)
        .args(shorthands::flags())
        .arg(
            program
                .required_unless_present_any(shorthands::QUESTIONS)
                .num_args(1..)
                .trailing_var_arg(true)
                .value_parser(value_parser!(OsString)),
        );
    for &(short, long, value, takes, help) in FLAGS {
        let flag = Arg::new(long).short(short).long(long).value_name(value).help(help).hide(help.is_empty());
        command = command.arg(match takes {
            Switch("USE_SAMPLING") => {
                flag.num_args(0..=count_values(words, short, long, is_timer)).default_missing_value("on")
            }
            Timer(_) => {
                flag.num_args(0..=count_values(words, short, long, is_number)).default_missing_value("on")
            }
            Switch(_) | Nothing => flag.num_args(0..=1).default_missing_value("on"),
            Overflow => flag.num_args(0..).default_missing_value(""),
            Each(keys) => flag.num_args(1..=keys.len()),
            Variable(_) => flag.value_parser(["0", "1"]),
            List("CONFIG_FILE", _) => flag.num_args(0..).action(ArgAction::Append),
            One(_) => flag.allow_negative_numbers(true),
            Output => flag.num_args(1..=2),
            List(..) => flag.num_args(1..).action(ArgAction::Append),
            Formats => {
                flag.num_args(1..).value_parser(["text", "json", "xml", "console"]).hide_possible_values(true)
            }
            Backends(_) => {
                let names = BACKENDS.iter().map(|backend| backend.0).chain(["all"]);
                flag.num_args(1..).action(ArgAction::Append).value_parser(Vec::from_iter(names))
            }
        });
    }
    command = command.args(functions::flags::all());
    let given =
        words.iter().take_while(|word| *word != "--").filter_map(|word| word.to_str()?.strip_prefix("--"));
    let keys = ALL.iter().map(|setting| setting.key.to_lowercase().replace('_', "-"));
    for long in keys.chain(given.filter_map(|flag| Some(flag.split('=').next()?.into()))) {
        let known = command.get_arguments().any(|flag| flag.get_id() == &long);
        if !known && !["help", "version"].contains(&long.as_str()) && long.starts_with(char::is_alphabetic) {
            let flag = Arg::new(&long).long(&long).hide(true).allow_negative_numbers(true);
            command = command.arg(flag.num_args(0..).default_missing_value("on"));
        }
    }
    command
}

/// The keys and values that the flags stand for.
pub fn settings(matches: &ArgMatches) -> Result<Pairs> {
    let mut settings = shorthands::settings(matches)?;
    let mut set = |key: &str, value: &str| settings.push(pair(key, value));
    for long in matches.ids().map(|id| id.as_str()).filter(|&id| id != "command") {
        if shorthands::has(long) || functions::flags::has(long) {
            continue;
        }
        let values: Vec<_> =
            matches.get_many::<String>(long).into_iter().flatten().map(String::as_str).collect();
        let chosen = |word| if values.contains(&word) { "on" } else { "off" };
        match FLAGS.iter().find(|flag| flag.1 == long).map(|flag| flag.3) {
            Some(Switch("USE_ROCM_SMI")) => {
                ["USE_ROCM_SMI", "USE_NVML"].into_iter().for_each(|key| set(key, values[0]))
            }
            Some(Switch("FLAT_PROFILE")) => {
                ["PROFILE", "FLAT_PROFILE"].into_iter().for_each(|key| set(key, values[0]))
            }
            // Omnitrace's flag names the timers, and any of them means on.
            Some(Switch(key)) if is_timer(values[0]) => {
                set(key, "on");
                values.iter().for_each(|timer| set(&format!("SAMPLING_{}", timer.to_uppercase()), "on"));
            }
            Some(Timer(key))
                if values.len() > 1 || values[0].parse().is_ok_and(|it: f64| it != 0.0 && it != 1.0) =>
            {
                set(key, "on");
                set(&format!("{key}_FREQ"), values[0]);
                // All timers share these two.
                values.get(1).inspect(|delay| set("SAMPLING_DELAY", delay));
                values.get(2).inspect(|_| set("SAMPLING_TIDS", &values[2..].join(",")));
            }
            Some(Overflow) => {
                set("SAMPLING_OVERFLOW", "on");
                ["EVENT", "FREQ"]
                    .iter()
                    .zip(&values)
                    .for_each(|(key, it)| set(&format!("SAMPLING_OVERFLOW_{key}"), it));
                values.get(2).inspect(|_| set("SAMPLING_TIDS", &values[2..].join(",")));
            }
            Some(Each(keys)) => keys.iter().zip(values).for_each(|(key, it)| set(key, it)),
            Some(List("CONFIG_FILE", _)) if values.is_empty() => set("SUPPRESS_CONFIG", "on"),
            Some(Switch(key) | Timer(key) | One(key)) => set(key, values[0]),
            Some(List(key, separator)) => set(key, &values.join(separator)),
            Some(Backends(state)) => BACKENDS
                .iter()
                .filter(|(name, _)| values.contains(name) || values.contains(&"all"))
                .for_each(|(_, key)| set(key, state)),
            Some(Output) if values[0].is_empty() => bail!("the output folder's name is empty"),
            Some(Output) => {
                ["OUTPUT_PATH", "OUTPUT_PREFIX"].into_iter().zip(values).for_each(|(key, it)| set(key, it))
            }
            Some(Formats) => {
                [("TEXT", "text"), ("JSON", "json"), ("TREE", "json"), ("XML", "xml"), ("COUT", "console")]
                    .into_iter()
                    .for_each(|(key, word)| set(&format!("{key}_OUTPUT"), chosen(word)))
            }
            Some(Nothing | Variable(_)) => {}
            None => set(&long.to_uppercase().replace('-', "_"), &values.join(",")),
        }
    }
    Ok(settings)
}

/// The variables that the flags give to the program.
pub fn variables(matches: &ArgMatches) -> impl Iterator<Item = (&'static str, &String)> {
    FLAGS.iter().filter_map(|flag| match flag.3 {
        Variable(name) => Some((name, matches.get_one(flag.1)?)),
        _ => None,
    })
}
