//! Config files as people write and save them.

use std::fs;

use omnitrace_settings::{Environment, Launch, Loaded, Settings, load};

/// Loads the first of `files`, with `variables` in the environment.
fn read(files: &[(&str, &[u8])], variables: &[(&str, &str)]) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let first = folder.path().join(files[0].0);
    let config = [("OMNITRACE_CONFIG_FILE", first.to_str().unwrap())];
    let environment: Environment = config.iter().chain(variables).copied().collect();
    let mut loaded = load(&[], &environment, &Launch::default());
    loaded.settings.assign(omnitrace_settings::Setting::find("CONFIG_FILE").unwrap(), "");
    loaded
}

fn settings(content: &str) -> Settings {
    let loaded = read(&[("a.cfg", content.as_bytes())], &[]);
    assert_eq!(loaded.problems, [], "{content:?}");
    loaded.settings
}

fn problem(content: &[u8]) -> String {
    let loaded = read(&[("a.cfg", content)], &[]);
    assert_eq!(loaded.problems.len(), 1, "{:?}", loaded.problems);
    loaded.problems[0].to_string().split_once("a.cfg").unwrap().1.into()
}

const CLEAN: &str =
    "OMNITRACE_OUTPUT_PATH = my runs/a#1\nOMNITRACE_MAX_DEPTH = 7\nOMNITRACE_TIME_OUTPUT = off\n";

#[test]
fn every_way_of_saving_gives_the_clean_settings() {
    let clean = settings(CLEAN);
    assert_eq!((clean.output_path.as_str(), clean.max_depth.0, clean.time_output), ("my runs/a#1", 7, false));
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.to_lowercase(),
        CLEAN.replace("= ", "= \"").replace('\n', "\"\n"),
        CLEAN.replace("= ", "= '").replace('\n', "' # it's a comment\n"),
        CLEAN.replace("= ", "= “").replace('\n', "”\n"),
        CLEAN.replace('\n', "\t# why = not\n\n  \n"),
        CLEAN.replace(" = ", "="),
        CLEAN.replace(" = ", "\t"),
        CLEAN.replace("OMNITRACE_", "ROCPROFSYS_"),
        CLEAN.replace("OMNITRACE_", "export OMNITRACE_"),
        CLEAN.trim_end().into(),
        r#"{"omnitrace": {"settings": {"OMNITRACE_OUTPUT_PATH": {"value": "my runs/a#1"},
            "omnitrace_max_depth": {"value": 7}, "OMNITRACE_TIME_OUTPUT": "off"}}}"#
            .into(),
    ];
    for variant in variants {
        assert_eq!(settings(&variant), clean, "{variant:?}");
    }
}

#[test]
fn lists_take_commas_blanks_and_quoted_items() {
    for list in ["a b", "a,b", "a; b", "\"a b\"", "\"a\", \"b\" # two"] {
        assert_eq!(settings(&format!("OMNITRACE_ENABLE_CATEGORIES = {list}")).enable_categories, ["a", "b"]);
    }
}

#[test]
fn variables_includes_and_the_environment() {
    let first = b"$Dir = runs\n$env:EXTRA = 5\n$env:USER = nobody\nOMNITRACE_CONFIG_FILE = b.cfg\n\
        OMNITRACE_OUTPUT_PATH = ${dir}/$env:USER/$env{X}\nOMNITRACE_VERBOSE = 1\n";
    let second =
        b"OMNITRACE_CONFIG_FILE = a.cfg\nOMNITRACE_MAX_DEPTH = $env:EXTRA\nOMNITRACE_USE_TIMEMORY = y\n";
    let loaded = read(&[("a.cfg", first), ("b.cfg", second)], &[("USER", "me"), ("OMNITRACE_VERBOSE", "2")]);
    assert_eq!(loaded.problems, []);
    assert_eq!(loaded.exports, [("EXTRA".into(), "5".into())]);
    let settings = loaded.settings;
    assert_eq!(settings.output_path, "runs/me/$env{X}");
    assert_eq!((settings.max_depth.0, settings.verbose, settings.writes_trace()), (5, 2, false));
}

#[test]
fn each_fault_names_its_line_and_its_cure() {
    let cases: [(&[u8], &str); 9] = [
        (
            b"\nOMNITRACE_OUTPUT_PAHT = x",
            ":2: unknown setting \"OMNITRACE_OUTPUT_PAHT\": did you mean OMNITRACE_OUTPUT_PATH?",
        ),
        (
            b"OMNITRACE_PERFETTO_FILL_POLICY = ring",
            ":1: OMNITRACE_PERFETTO_FILL_POLICY=\"ring\" is not valid: expected discard or ring_buffer",
        ),
        (b"OMNITRACE_TRACE", ":1: OMNITRACE_TRACE has no value: write `OMNITRACE_TRACE = VALUE`"),
        (b"OMNITRACE_OUTPUT_PATH = \"x", ":1: the quote \" is not closed"),
        (b"OMNITRACE_OUTPUT_PATH = $HOME/x", ":1: $HOME is not defined; the environment's is $env:HOME"),
        (b"\xff\xfeO\0M\0", ": cannot read this config file: it is not UTF-8 text; save it as UTF-8"),
        (b"<timemory_xml>\n<omnitrace>", ":2: not XML: <omnitrace> is not closed"),
        (
            b"{\"omnitrace\": {\"settings\": {\n\"OMNITRACE_MAX_DEPTH\": {\"value\": 0}}}}",
            ":2: OMNITRACE_MAX_DEPTH=\"0\" is not valid: expected a whole number from 1 to 65535",
        ),
        (b"{\n\"omnitrace\": }", ":2: not JSON: expected value at line 2 column 14"),
    ];
    for (content, expected) in cases {
        assert_eq!(problem(content), expected);
    }
}

#[test]
fn a_json_file_that_starts_with_a_comment_is_refused_as_json() {
    let loaded = read(&[("a.JSON", b"// ours\n{}")], &[]);
    assert_eq!(loaded.problems[0].message, "not JSON: expected value at line 1 column 1");
}

#[test]
fn a_value_that_doubles_with_every_line_is_refused() {
    let loaded = read(&[("a.cfg", format!("$a = x\n{}", "$a = $a$a\n".repeat(80)).as_bytes())], &[]);
    assert_eq!(loaded.problems[0].message, "this value is longer than 64 KiB");
}

#[test]
fn keys_without_effect_make_one_note() {
    let loaded =
        read(&[("a.cfg", b"OMNITRACE_CI = on\nOMNITRACE_USE_ROCPD = on")], &[("OMNITRACE_USE_ROCPD", "1")]);
    assert_eq!(loaded.problems, []);
    assert_eq!(
        loaded.note().unwrap(),
        "these settings have no effect here: OMNITRACE_CI, OMNITRACE_USE_ROCPD"
    );
}
