//! `omnitrace avail`: what can be recorded here, and with which settings.

mod config;
mod items;
mod settings;

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use omnitrace_core::avail::{self, Item};
use omnitrace_report::Escaped;
use omnitrace_settings::{ALL, Environment, Launch, PREFIX, Settings};
use regex_lite::{Regex, RegexBuilder};

/// Show what can be recorded here, list the settings, or write a config file.
#[derive(clap::Args)]
pub struct Options {
    /// List every setting, with its value and its meaning
    #[arg(short = 'S', long)]
    settings: bool,
    /// List the components, the gauges and the GPU libraries
    #[arg(short = 'C', long)]
    components: bool,
    /// List the perf counters
    #[arg(short = 'H', long)]
    hw_counters: bool,
    /// List only what works here
    #[arg(short = 'A', long)]
    available: bool,
    /// List everything
    #[arg(short, long)]
    all: bool,
    /// List only what matches one of these regular expressions
    #[arg(short = 'r', long, value_name = "REGEX", num_args = 1.., value_parser = pattern)]
    filter: Vec<Regex>,
    /// Leave out the meanings
    #[arg(short, long)]
    brief: bool,
    /// List the settings as a Markdown page
    #[arg(short = 'M', long)]
    markdown: bool,
    /// List only the settings' keys
    #[arg(long)]
    list_keys: bool,
    /// Write a config file that holds the current settings
    #[arg(short = 'G', long, value_name = "FILE", num_args = 0..=1, default_missing_value = "omnitrace-config.cfg")]
    generate_config: Option<PathBuf>,
    /// Its form; by default JSON if its name ends in .json, else text
    #[arg(short = 'F', long, value_name = "FORM", num_args = 1.., requires = "generate_config")]
    config_format: Vec<config::Form>,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Omnitrace's flags for what is shown anyway
    #[arg(short, long, visible_alias = "advanced", hide = true, action = clap::ArgAction::Count)]
    description: u8,
}

fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(text).case_insensitive(true).build()
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let environment = Environment::current();
    let settings = crate::settings::load(&[], &environment, &Launch::current(&environment))?.settings;
    if let Some(path) = &options.generate_config {
        config::write(path, &options.config_format, options.force, &settings)?;
        return Ok(ExitCode::SUCCESS);
    }
    let wanted = |texts: &[&str]| {
        options.filter.is_empty()
            || options.filter.iter().any(|it| texts.iter().any(|text| it.is_match(text)))
    };
    let chosen: Vec<_> =
        ALL.iter().filter(|it| wanted(&[&format!("{PREFIX}{}", it.key), it.about(), it.group])).collect();
    let mut text = String::new();
    let asked = options.settings || options.components || options.hw_counters;
    if options.markdown {
        settings::markdown(&mut text, &chosen)?;
    } else if options.list_keys {
        chosen.iter().try_for_each(|setting| writeln!(text, "{PREFIX}{}", setting.key))?;
    } else if options.all || asked || options.available || !options.filter.is_empty() {
        let all = options.all || !asked;
        let mut list = |title, mut items: Vec<Item>| {
            items.retain(|it| {
                wanted(&[&it.name, &it.about, &it.tags.join(" ")])
                    && (it.availability.is_ok() || !options.available)
            });
            items::list(&mut text, title, &items, options.brief)
        };
        if all || options.components {
            list("Components", avail::components())?;
            let (gauges, devices) = avail::gauges_and_devices(&settings);
            list("Gauges", gauges)?;
            list("GPUs", devices)?;
        } else if options.hw_counters {
            let is_counter = |item: &Item| item.tags.iter().any(|tag| tag == "tpls::papi");
            list("Counters", avail::components().into_iter().filter(is_counter).collect())?;
        }
        if all || options.settings {
            settings::list(&mut text, &chosen, &settings, options.brief)?;
        }
    } else {
        overview(&mut text, &settings)?;
    }
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// One screen.
fn overview(out: &mut String, settings: &Settings) -> std::fmt::Result {
    writeln!(out, "omnitrace {}", env!("CARGO_PKG_VERSION"))?;
    items::overview(out, "Components", "-C", &avail::components())?;
    let (gauges, devices) = avail::gauges_and_devices(settings);
    items::overview(out, "Gauges", "-C", &gauges)?;
    items::overview(out, "GPU libraries and gauges", "-C", &devices)?;
    if let Err(reason) = crate::run::hooks::folder() {
        writeln!(out, "\nPrograms without regions of their own cannot be recorded: {reason}")?;
    }
    let given = settings.to_pairs();
    writeln!(
        out,
        "\nSettings: {}, of which {} are set. -S lists them; -G FILE writes a config.",
        ALL.len(),
        given.len()
    )?;
    given.iter().try_for_each(|(key, value)| writeln!(out, "  {PREFIX}{key} = {}", Escaped(value)))
}
