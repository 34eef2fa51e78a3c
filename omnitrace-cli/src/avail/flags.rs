//! The flags of `omnitrace avail`. The hidden ones are for command lines that were written for Omnitrace.

use std::path::PathBuf;

use super::choice::Filter;
use super::config::Form;

/// Show what can be recorded here, list the settings, or write a config file.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    /// List every setting, with its value and its meaning
    #[arg(short = 'S', long, alias = "print-settings")]
    pub settings: bool,
    /// List the components, the gauges and the GPU libraries
    #[arg(short = 'C', long, alias = "print-components")]
    pub components: bool,
    /// List the perf counters
    #[arg(short = 'H', long, alias = "print-hw-counters")]
    pub hw_counters: bool,
    /// List only what works here
    #[arg(short = 'A', long)]
    pub available: bool,
    /// List everything
    #[arg(short, long)]
    pub all: bool,
    /// List only what matches one of these regular expressions, and none that starts with ~
    #[arg(short = 'r', long, value_name = "REGEX", num_args = 1..)]
    pub filter: Vec<Filter>,
    #[arg(value_name = "REGEX", hide = true)]
    pub more_filters: Vec<Filter>,
    /// Show the categories, or list only what is in one of these
    #[arg(short, long, value_name = "CATEGORY", num_args = 0..)]
    pub categories: Option<Vec<String>>,
    #[arg(short = 'R', long, value_name = "REGEX", num_args = 1.., hide = true)]
    pub category_filter: Vec<Filter>,
    /// List only the categories
    #[arg(long)]
    pub list_categories: bool,
    /// Leave out the meanings
    #[arg(short, long)]
    pub brief: bool,
    /// Show every name that selects a component or a setting
    #[arg(short, long)]
    pub string: bool,
    #[arg(short, long, hide = true)]
    pub value: bool,
    #[arg(short, long, hide = true)]
    pub filename: bool,
    #[arg(long, hide = true)]
    pub alphabetical: bool,
    #[arg(long, hide = true)]
    pub expand_keys: bool,
    /// List the settings as a Markdown page
    #[arg(short = 'M', long)]
    pub markdown: bool,
    /// List as comma-separated values
    #[arg(long)]
    pub csv: bool,
    #[arg(long, hide = true, value_parser = separator)]
    pub csv_separator: Option<u8>,
    #[arg(short = 'O', long, hide = true)]
    pub output: Option<PathBuf>,
    /// List only the settings' keys
    #[arg(long)]
    pub list_keys: bool,
    /// Write a config file that holds the current settings
    #[arg(short = 'G', long, value_name = "FILE", num_args = 0..=1, default_missing_value = "omnitrace-config.cfg")]
    pub generate_config: Option<PathBuf>,
    /// Its form; by default that of its name's extension, else text
    #[arg(short = 'F', long, value_name = "FORM", num_args = 1.., requires = "generate_config")]
    pub config_format: Vec<Form>,
    /// Replace that file if it exists
    #[arg(long)]
    pub force: bool,
    #[arg(short, long, hide = true)]
    pub tag: Option<String>,
    /// These ask for what happens anyway
    #[arg(short, long, short_alias = 'i', aliases = ["advanced", "ignore-case", "monochrome"], hide = true, action = clap::ArgAction::Count)]
    description: u8,
    #[arg(short = 'p', long, alias = "hl", hide = true)]
    highlight: bool,
    #[arg(short = 'w', long, hide = true)]
    column_width: Option<u32>,
    #[arg(short = 'W', long, hide = true)]
    max_total_width: Option<u32>,
    #[arg(long, hide = true)]
    debug: bool,
    #[arg(long, hide = true, num_args = 0..=1, allow_negative_numbers = true)]
    verbose: Option<Option<i32>>,
    #[arg(long, hide = true)]
    list_domains: bool,
    #[arg(long, hide = true, num_args = 0..=1)]
    list_operations: Option<Option<String>>,
}

fn separator(text: &str) -> Result<u8, &'static str> {
    if let [byte] = text.as_bytes() { Ok(*byte) } else { Err("expected one ASCII character") }
}

impl Options {
    /// One line about the flags that were given and have no effect, if there are any.
    pub fn note(&self) -> Option<String> {
        let flags = [
            ("--highlight", self.highlight),
            ("--column-width", self.column_width.is_some()),
            ("--max-total-width", self.max_total_width.is_some()),
            ("--debug", self.debug),
            ("--verbose", self.verbose.is_some()),
            ("--list-domains", self.list_domains),
            ("--list-operations", self.list_operations.is_some()),
        ];
        let given = Vec::from_iter(flags.iter().filter(|flag| flag.1).map(|flag| flag.0));
        (!given.is_empty()).then(|| format!("these flags have no effect here: {}", given.join(", ")))
    }

    /// Whether a flag asks for a list, and not for the overview.
    pub fn lists(&self) -> bool {
        let filters =
            [&self.filter, &self.more_filters, &self.category_filter].iter().any(|it| !it.is_empty());
        let columns = self.categories.is_some() || self.string || self.value || self.filename || self.csv;
        self.settings
            || self.components
            || self.hw_counters
            || self.all
            || self.available
            || filters
            || columns
    }
}
