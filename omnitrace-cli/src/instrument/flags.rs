//! The flags of `omnitrace instrument`, which are those of `omnitrace-instrument`.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::run::functions;
use crate::settings::{Pairs, pair};
use crate::stderr::say;

/// Each one's letter, its name, the setting that gets its patterns, and its help. Here "include" adds, and "restrict" narrows.
#[rustfmt::skip]
const FILTERS: [(Option<char>, &str, &str, &str); 6] = [
    (Some('I'), "function-include", "FUNCTION_KEEP", "Patch these functions whatever their size, and never throttle them"),
    (Some('E'), "function-exclude", "FUNCTION_EXCLUDE", "Never patch these"),
    (Some('R'), "function-restrict", "FUNCTION_INCLUDE", "Patch only these"),
    (None, "module-include", "MODULE_INCLUDE", "Or -MI. Also patch these libraries, and these source files whatever the size"),
    (None, "module-exclude", "MODULE_EXCLUDE", "Or -ME. Never patch these binaries or source files"),
    (None, "module-restrict", "MODULE_RESTRICT", "Or -MR. Patch only these"),
];

/// Omnitrace's flags for what Dyninst does and we do not.
#[rustfmt::skip]
const WITHOUT_EFFECT: &[&str] = &[
    "instrument-loops", "dynamic-callsites", "traps", "loop-traps", "allow-overlapping", "min-instructions-loop",
    "min-address-range-loop", "all-functions", "main-function", "load", "load-instr", "init-functions", "fini-functions",
    "library", "prefer", "linkage", "visibility", "caller-include", "internal-function-include", "internal-module-include",
    "internal-library-append", "internal-library-remove", "internal-library-deps", "instruction-exclude", "default-components",
    "mpi", "force", "error", "debug", "log", "log-file", "batch-size", "dyninst-rt", "dyninst-options", "parse-all-modules",
    "print-coverage", "print-instructions",
];

/// Spells out `-MI`, `-ME` and `-MR`, which would be read as `-M` with a value.
pub fn spell_out(mut words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_some_and(|it| it == "instrument") {
        let long = [("-MI", "--module-include"), ("-ME", "--module-exclude"), ("-MR", "--module-restrict")];
        for word in words.iter_mut().take_while(|it| *it != "--") {
            long.iter().find(|it| *word == it.0).inspect(|it| *word = it.1.into());
        }
    }
    words
}

pub fn command() -> Command {
    let flag = |short: Option<char>, long: &'static str| Arg::new(long).short(short).long(long);
    let filter = |(short, long, _, help)| {
        flag(short, long).value_name("REGEX").help(help).num_args(1..).action(ArgAction::Append)
    };
    let idle = |&long: &&'static str| {
        flag((long == "instrument-loops").then_some('l'), long).num_args(0..).hide(true)
    };
    let program =
        Arg::new("command").value_name("COMMAND").help("The program and its arguments, or a library");
    Command::new("instrument")
        .about("Write a program or a library that records its own functions; without -o, run it")
        .args_override_self(true)
        .arg(
            program
                .num_args(1..)
                .trailing_var_arg(true)
                .value_parser(value_parser!(OsString))
                .required_unless_present("pid"),
        )
        .args([
            flag(Some('o'), "output")
                .value_name("FILE")
                .help("Write the copy here")
                .num_args(0..=1)
                .value_parser(value_parser!(OsString)),
            flag(Some('C'), "config")
                .value_name("FILE")
                .help("Config files, whose settings become the defaults")
                .num_args(1..),
            flag(Some('v'), "verbose")
                .value_name("N")
                .help("-1 prints no summary")
                .num_args(0..=1)
                .allow_negative_numbers(true),
            flag(Some('i'), "min-instructions")
                .value_name("N")
                .help("Patch no function of fewer instructions"),
            flag(Some('r'), "min-address-range").value_name("N").help("Patch no function of fewer bytes"),
            flag(Some('p'), "pid").hide(true),
            flag(None, "coverage")
                .num_args(0..=1)
                .default_missing_value("function")
                .value_parser(["none", "function", "basic_block"])
                .hide(true),
        ])
        .args(FILTERS.map(filter))
        .args(functions::flags::all())
        .mut_arg("mode", |it| it.short('M').value_parser(["trace", "sampling", "coverage"]).ignore_case(true))
        .args(WITHOUT_EFFECT.iter().map(idle))
}

/// The keys and values that these flags stand for. It says which have no effect.
pub fn settings(matches: &ArgMatches) -> Pairs {
    let values = |long: &str| {
        Vec::from_iter(matches.get_many::<String>(long).into_iter().flatten().map(String::as_str))
    };
    let mut given = vec![("FUNCTIONS", "on".to_owned()), ("CONFIG_FILE", values("config").join(":"))];
    if values("mode").iter().any(|it| it.eq_ignore_ascii_case("sampling")) {
        given.push(("FUNCTION_INCLUDE", "^main$".into()));
    }
    given.extend(FILTERS.map(|(_, long, key, _)| (key, values(long).join("|"))));
    let numbers = [
        ("MIN_INSTRUCTIONS", "min-instructions"),
        ("MIN_ADDRESS_RANGE", "min-address-range"),
        ("VERBOSE", "verbose"),
    ];
    given.extend(numbers.map(|(key, long)| (key, values(long).concat())));
    given.extend(
        values("coverage").iter().any(|&it| it != "none").then(|| ("FUNCTION_COVERAGE", "on".into())),
    );

    let mut idle = Vec::from_iter(
        WITHOUT_EFFECT.iter().filter(|it| matches.contains_id(it)).map(|it| format!("--{it}")),
    );
    idle.extend(
        values("coverage")
            .contains(&"basic_block")
            .then(|| "--coverage basic_block, which is by function".into()),
    );
    (!idle.is_empty()).then(|| say(format_args!("these flags have no effect here: {}", idle.join(", "))));
    given.into_iter().filter(|it| !it.1.is_empty()).map(|(key, value)| pair(key, value)).collect()
}
