//! The flags of `omnitrace causal` and of `omnitrace-causal`. Most stand for settings.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use omnitrace_settings::{ALL, Settings};

use crate::settings::Pairs;

/// Omnitrace's flags of two letters, which clap cannot have.
const TWO_LETTERS: [(&str, &str); 3] =
    [("-FE", "--function-exclude"), ("-SE", "--source-exclude"), ("-BE", "--binary-exclude")];

/// Predict what a speed-up of each function would be worth, by experiments on the running program.
///
/// For a moment the other threads are paused whenever one runs the function, so that it seems faster. The program's marks or
/// regions show the progress meanwhile. Runs into one folder add up, and `omnitrace report --causal` shows them again.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// The output folder; for omnitrace-causal, the name of the files of experiments
    #[arg(short, long, value_name = "DIR")]
    output: Option<String>,
    /// What seems faster: function, line or region
    #[arg(short, long)]
    mode: Option<String>,
    /// The mark, region or span that should come more often; by default the most frequent mark
    #[arg(short, long, value_name = "NAME")]
    progress: Option<String>,
    /// The region, span or async function that should be shorter
    #[arg(long, value_name = "NAME", conflicts_with = "progress")]
    latency: Option<String>,
    /// For a program without progress points: run it again and again, with one experiment each time
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "on")]
    end_to_end: Option<String>,
    /// Run it up to this many times, until the answer is settled; by default once, and 100 times end to end
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub iterations: Option<u32>,
    /// The speed-ups to try, in percent, as in 25,50,75 or 20-60:20
    #[arg(short, long, value_name = "PERCENTS", num_args = 1..)]
    speedups: Vec<String>,
    /// Try the functions or regions whose names match
    #[arg(short = 'F', long, value_name = "REGEX", num_args = 1..)]
    function_scope: Vec<String>,
    /// Try the code whose FILE:LINE matches
    #[arg(short = 'S', long, value_name = "REGEX", num_args = 1..)]
    source_scope: Vec<String>,
    /// Try the code of the programs and libraries whose paths match
    #[arg(short = 'B', long, value_name = "REGEX", num_args = 1..)]
    binary_scope: Vec<String>,
    /// Never try these; also -FE
    #[arg(long, value_name = "REGEX", num_args = 1..)]
    function_exclude: Vec<String>,
    /// Also -SE
    #[arg(long, value_name = "REGEX", num_args = 1..)]
    source_exclude: Vec<String>,
    /// Also -BE
    #[arg(long, value_name = "REGEX", num_args = 1..)]
    binary_exclude: Vec<String>,
    /// Wait this long before the first experiment
    #[arg(short, long, value_name = "SECONDS")]
    wait: Option<String>,
    /// Experiment for no longer than this in each run
    #[arg(short, long, value_name = "SECONDS")]
    duration: Option<String>,
    /// The length of the shortest experiments; the program's queues should turn over in it
    #[arg(long, value_name = "SECONDS")]
    length: Option<String>,
    /// Count none of the experiments that the folder already has
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "on")]
    reset: Option<String>,
    /// Experiment only on a program whose name matches, among those that the command starts
    #[arg(short, long, value_name = "REGEX")]
    pub launcher: Option<regex_lite::Regex>,
    /// Config files
    #[arg(short, long, value_name = "FILE", num_args = 1..)]
    config: Vec<String>,
    /// -1 prints nothing
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    verbose: Option<String>,
    #[arg(short, long, hide = true)]
    backend: Option<String>,
    #[arg(long, hide = true)]
    output_name: Option<String>,
    #[arg(short, long, hide = true, num_args = 0..=1, default_missing_value = "omnitrace-causal-config")]
    pub generate_configs: Option<PathBuf>,
    #[arg(long = "no-defaults", hide = true, aliases = ["monochrome", "debug"], num_args = 0..=1)]
    _ignored: Option<Option<String>>,
    /// The command was called as omnitrace-causal
    #[arg(long, hide = true)]
    pub as_omnitrace: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// Replaces the flags of two letters in a command line of `causal`.
pub fn spell_out(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|it| it == "causal") {
        for word in words.iter_mut().take_while(|it| *it != "--") {
            TWO_LETTERS.iter().find(|it| word == it.0).inspect(|it| *word = it.1.into());
        }
    }
    words
}

fn pair(key: &str, value: &str) -> (String, String) {
    (format!("OMNITRACE_{key}"), value.into())
}

impl Options {
    /// The settings that all runs share.
    pub fn settings(&self) -> Pairs {
        let config = Some(self.config.join(":")).filter(|it| !it.is_empty());
        let all = [
            (if self.as_omnitrace { "CAUSAL_FILE" } else { "OUTPUT_PATH" }, &self.output),
            ("CAUSAL_FILE", &self.output_name),
            ("CAUSAL_MODE", &self.mode),
            ("CAUSAL_PROGRESS", &self.progress),
            ("CAUSAL_LATENCY", &self.latency),
            ("CAUSAL_END_TO_END", &self.end_to_end),
            ("CAUSAL_DELAY", &self.wait),
            ("CAUSAL_DURATION", &self.duration),
            ("CAUSAL_LENGTH", &self.length),
            ("CAUSAL_FILE_RESET", &self.reset),
            ("CAUSAL_BACKEND", &self.backend),
            ("CONFIG_FILE", &config),
            ("VERBOSE", &self.verbose),
        ];
        all.into_iter().filter_map(|(key, value)| Some(pair(key, value.as_ref()?))).collect()
    }

    /// The settings of each kind of run. Omnitrace's command has one for each combination of its lists' values, and end to
    /// end for each speed-up. Ours has one, with all of them.
    pub fn variants(&self, shared: &Settings) -> Result<Vec<Settings>> {
        let lists = [
            ("CAUSAL_BINARY_SCOPE", &self.binary_scope, ";"),
            ("CAUSAL_SOURCE_SCOPE", &self.source_scope, ";"),
            ("CAUSAL_FUNCTION_SCOPE", &self.function_scope, ";"),
            ("CAUSAL_BINARY_EXCLUDE", &self.binary_exclude, ";"),
            ("CAUSAL_SOURCE_EXCLUDE", &self.source_exclude, ";"),
            ("CAUSAL_FUNCTION_EXCLUDE", &self.function_exclude, ";"),
            ("CAUSAL_FIXED_SPEEDUP", &self.speedups, ","),
        ];
        let mut variants = vec![shared.clone()];
        for (key, values, separator) in lists.into_iter().filter(|it| !it.1.is_empty()) {
            let values = if self.as_omnitrace { values.clone() } else { vec![values.join(separator)] };
            let each = variants.iter().flat_map(|it| values.iter().map(|value| with(it, key, value)));
            variants = each.collect::<Result<_>>()?;
        }
        if !(self.as_omnitrace && shared.causal_end_to_end && !self.speedups.is_empty()) {
            return Ok(variants);
        }
        let percents =
            variants.iter().flat_map(|it| it.causal_fixed_speedup.0.iter().map(move |percent| (it, percent)));
        percents.map(|(it, percent)| with(it, "CAUSAL_FIXED_SPEEDUP", &percent.to_string())).collect()
    }

    /// Whether the runs are those that Omnitrace would make, whatever is settled.
    pub fn has_fixed_runs(&self, settings: &Settings) -> bool {
        self.as_omnitrace && !(settings.causal_end_to_end && self.speedups.is_empty())
    }
}

fn with(settings: &Settings, key: &str, value: &str) -> Result<Settings> {
    let (mut settings, setting) =
        (settings.clone(), ALL.iter().find(|it| it.key == key).expect("the key is declared"));
    let wrong = || anyhow!("{value} is not valid for OMNITRACE_{key}, which takes {}", setting.expected());
    settings.assign(setting, value).then_some(settings).ok_or_else(wrong)
}
