//! The flags about patched functions that `run` and `instrument` share, and that are no settings by their names.

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches};
use omnitrace_functions::lists::List;

use super::listing::{Listing, STYLES};
use crate::stderr::say;

const HEADING: &str = "Patched functions";

pub fn all() -> Vec<Arg> {
    let flag = |long: &str, value: &'static str, help: &str| {
        Arg::new(long.to_owned())
            .long(long.to_owned())
            .value_name(value)
            .help(help.to_owned())
            .help_heading(HEADING)
    };
    let print = |(_, list): (List, &str)| {
        let flag = flag(&format!("print-{list}"), "STYLE", &format!("Print the {list} functions"));
        flag.num_args(0..=1).default_missing_value("functions").value_parser(STYLES)
    };
    let mut flags = vec![
        flag("mode", "MODE", "trace; coverage, for which functions run; or sampling"),
        flag("label", "PART", "Add to the regions' names: file, line, args, return")
            .num_args(1..)
            .action(ArgAction::Append),
        flag("env", "VAR=VALUE", "Give the program these variables, unless it has them")
            .num_args(1..)
            .action(ArgAction::Append),
        flag("simulate", "BOOL", "Only write the lists of functions")
            .num_args(0..=1)
            .default_missing_value("on"),
        flag("print-dir", "DIR", "The folder for the lists"),
        flag("print-format", "FORMAT", "Their formats").num_args(1..).value_parser(["txt", "json", "xml"]),
    ];
    flags.extend(List::ALL.map(print));
    flags
}

/// Whether a flag is one of those.
pub fn has(long: &str) -> bool {
    all().iter().any(|it| it.get_id() == long)
}

/// What they ask for.
pub struct Requests {
    /// Keys and values.
    pub settings: Vec<(String, String)>,
    pub variables: Vec<(String, String)>,
    pub listing: Listing,
}

pub fn read(matches: &ArgMatches, usual_formats: &[&str]) -> Result<Requests> {
    let values = |long: &str| {
        Vec::from_iter(matches.get_many::<String>(long).into_iter().flatten().map(String::as_str))
    };
    let mut settings = Vec::new();
    let mut set = |key: &str, value: &str| settings.push((format!("OMNITRACE_{key}"), value.to_owned()));
    match values("mode").first().map(|it| it.to_lowercase()).as_deref() {
        None | Some("trace") => {}
        Some("coverage") => set("FUNCTION_COVERAGE", "on"),
        Some("sampling") => set("USE_SAMPLING", "on"),
        Some(other) => set("MODE", other),
    }
    (!values("label").is_empty()).then(|| set("FUNCTION_LABEL", &values("label").join(",")));
    values("print-dir").first().inspect(|it| set("INSTRUMENTATION_PATH", &format!("{it}/instrumentation")));

    let mut variables = Vec::new();
    for assignment in values("env") {
        match assignment.split_once('=').filter(|it| !it.0.is_empty()) {
            Some((name, value)) => variables.push((name.into(), value.into())),
            None => bail!("--env takes VAR=VALUE, and has got {assignment:?}"),
        }
    }
    let formats =
        Some(values("print-format")).filter(|it| !it.is_empty()).unwrap_or_else(|| usual_formats.into());
    formats.contains(&"xml").then(|| say("the lists have no XML format here"));
    let printed = List::ALL
        .iter()
        .filter_map(|(list, name)| Some((*list, values(&format!("print-{name}")).first()?.to_string())));
    let listing = Listing {
        is_simulated: values("simulate").first().is_some_and(|it| !omnitrace_settings::is_off(it)),
        as_text: formats.contains(&"txt"),
        as_json: formats.contains(&"json"),
        printed: printed.collect(),
    };
    listing.is_simulated.then(|| set("FUNCTIONS", "on"));
    Ok(Requests { settings, variables, listing })
}
