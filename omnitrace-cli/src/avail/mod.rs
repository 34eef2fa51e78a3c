//! `omnitrace avail`: what can be recorded here, and with which settings.

mod choice;
mod config;
mod flags;
mod items;
mod list;
mod rows;
mod settings;

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use omnitrace_core::avail::{self, Item};
use omnitrace_report::Escaped;
use omnitrace_settings::{ALL, Environment, Launch, PREFIX, Setting, Settings};

pub use self::flags::Options;
use self::rows::Row;
use crate::stderr::say;

pub fn run(options: &Options) -> Result<ExitCode> {
    let environment = Environment::current();
    let mut launch = Launch::current(&environment);
    options.tag.iter().for_each(|tag| launch.command = vec![tag.clone()]);
    let settings = crate::settings::load(&[], &environment, &launch)?.settings;
    let expand = |text: &str| settings.expand(text, &launch, &environment);
    options.note().into_iter().for_each(say);
    if let Some(path) = &options.generate_config {
        let path = path.to_str().map_or(path.clone(), |path| expand(path).into());
        config::write(&path, &options.config_format, options.force, &settings)?;
        return Ok(ExitCode::SUCCESS);
    }
    let row = |setting: &Setting| {
        let value = settings.text(setting);
        Row::of_setting(setting, if options.expand_keys { expand(value) } else { value.into() })
    };
    let chosen = Vec::from_iter(ALL.iter().filter(|setting| is_chosen(&row(setting), options)));
    let mut text = String::new();
    if options.markdown && !options.components && !options.hw_counters {
        settings::markdown(&mut text, &chosen)?;
    } else if options.list_keys {
        chosen.iter().try_for_each(|setting| writeln!(text, "{PREFIX}{}", setting.key))?;
    } else if options.list_categories {
        let all = rows(options, &settings, row).into_iter().flat_map(|row| row.categories);
        BTreeSet::from_iter(all).iter().try_for_each(|category| writeln!(text, "{category}"))?;
    } else if options.lists() {
        let mut rows = rows(options, &settings, row);
        let is_empty = |category: &&String| !rows.iter().any(|row| choice::is_in(row, category));
        let empty = Vec::from_iter(options.categories.iter().flatten().filter(is_empty).cloned());
        if !empty.is_empty() {
            say(format_args!(
                "nothing here is in {}; --list-categories lists those in use",
                empty.join(" or ")
            ));
        }
        rows.retain(|row| is_chosen(row, options));
        if options.alphabetical {
            rows.chunk_by_mut(|a, b| a.section == b.section)
                .for_each(|it| it.sort_by(|a, b| a.name.cmp(&b.name)));
        }
        if options.csv { text = list::csv(&rows, options)? } else { list::text(&mut text, &rows, options)? }
    } else {
        overview(&mut text, &settings)?;
    }
    match &options.output {
        Some(path) => {
            std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?
        }
        None => io::stdout().write_all(text.as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Those of the lists that the flags name, or of all.
fn rows(options: &Options, settings: &Settings, of_setting: impl Fn(&Setting) -> Row) -> Vec<Row> {
    let all = options.all || !(options.settings || options.components || options.hw_counters);
    let mut rows = Vec::new();
    let mut add =
        |title, items: Vec<Item>| rows.extend(items.into_iter().map(|item| Row::of_item(title, item)));
    if all || options.components {
        add("Components", avail::components());
        let (gauges, devices) = avail::gauges_and_devices(settings);
        add("Gauges", gauges);
        add("GPUs", devices);
    } else if options.hw_counters {
        let is_counter = |item: &Item| item.tags.iter().any(|tag| tag == "tpls::papi");
        add("Counters", avail::components().into_iter().filter(is_counter).collect());
    }
    rows.extend(ALL.iter().filter(|_| all || options.settings).map(of_setting));
    rows
}

fn is_chosen(row: &Row, options: &Options) -> bool {
    let (categories, asked) = (
        Vec::from_iter(row.categories.iter().map(String::as_str)),
        options.categories.as_deref().unwrap_or_default(),
    );
    let group = row.value.as_ref().map(|_| row.section);
    let tags = row.categories.iter().filter_map(|it| it.strip_prefix("component::"));
    let texts = Vec::from_iter([&*row.name, &row.about].into_iter().chain(group).chain(tags));
    choice::passes(options.filter.iter().chain(&options.more_filters), &texts)
        && choice::passes(options.category_filter.iter(), &categories)
        && (asked.is_empty() || asked.iter().any(|category| choice::is_in(row, category)))
        && (row.obstacle.is_none() || !options.available)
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
