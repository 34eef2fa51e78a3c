//! The environment, overrides, and what follows from them.

use std::path::Path;

use omnitrace_settings::{Environment, Launch, Settings, UNSUPPORTED, Wish, load};

fn environment(variables: &str) -> Environment {
    variables.split_whitespace().map(|pair| pair.split_once('=').unwrap()).collect()
}

fn settings(variables: &str) -> Settings {
    let loaded = load(&[], &environment(variables), &Launch::default());
    assert_eq!(loaded.problems, []);
    loaded.settings
}

#[test]
fn what_the_environment_wishes() {
    for (variables, wish) in [
        ("OMNITRACE_OUTPUT_PATH=x OMNITRACE_TRACE=off OMNITRACE_ENABLED=", Wish::None),
        ("OMNITRACE_ENABLED=Yes", Wish::Record),
        ("OMNITRACE_USE_TIMEMORY=1", Wish::Record),
        ("ROCPROFSYS_TRACE=ON", Wish::Record),
        ("OMNITRACE_ENABLED=0 OMNITRACE_TRACE=1 ROCPROFSYS_ENABLED=1", Wish::Never),
    ] {
        assert_eq!(environment(variables).wish(), wish, "{variables}");
    }
    assert!(
        matches!(environment("OMNITRACE_ENABLED=maybe").wish(), Wish::Unclear(why) if why.contains("on or off"))
    );
}

#[test]
fn turning_on_one_output_selects_it_alone() {
    for (variables, outputs) in [
        ("", (true, true)),
        ("OMNITRACE_TRACE=1", (true, false)),
        ("OMNITRACE_PROFILE=1", (false, true)),
        ("OMNITRACE_TRACE=0", (false, true)),
        ("OMNITRACE_TRACE=1 OMNITRACE_PROFILE=1", (true, true)),
        ("OMNITRACE_TRACE=0 OMNITRACE_USE_PERFETTO=1 OMNITRACE_PROFILE=0", (false, false)),
    ] {
        let settings = settings(variables);
        assert_eq!((settings.writes_trace(), settings.writes_profile()), outputs, "{variables}");
    }
}

#[test]
fn overrides_beat_the_environment_but_not_its_veto() {
    let overrides = [("verbose".into(), "3".into()), ("ENABLED".into(), "on".into())];
    let loaded =
        load(&overrides, &environment("OMNITRACE_VERBOSE=1 OMNITRACE_ENABLED=0"), &Launch::default());
    assert_eq!((loaded.settings.verbose, loaded.settings.records()), (3, false));
}

#[test]
fn no_key_without_effect_is_taken_for_a_slip() {
    for key in UNSUPPORTED.iter().filter(|key| !key.ends_with('*')) {
        let loaded = load(&[(key.to_string(), "0".into())], &Environment::default(), &Launch::default());
        assert!(loaded.problems.is_empty() && loaded.note().is_none(), "{key}");
    }
}

#[test]
fn placeholders_fill_the_folder_and_the_prefix() {
    let variables = "OMNITRACE_OUTPUT_PATH=~/%tag%-%r%size%/%argt%%arg7%/100%/%env{A}%$cfg{max_depth} HOME=/h A=/x/y \
        OMNITRACE_OUTPUT_PREFIX=/%nid%/%arg2%- OMNITRACE_TIME_FORMAT=%Y";
    let command = ["bin/app", "-n", ".."].map(String::from).into();
    let launch =
        Launch { command, pid: 9, rank: Some(2), task: Some(2), size: Some(4), unix_seconds: 1_000_000_000 };
    let (folder, prefix) = settings(variables).output(&launch, &environment(variables));
    assert_eq!(
        (folder.as_path(), prefix.as_str()),
        (Path::new("/h/app-24/app_-n_../100%/x_y256/2001/2"), "-")
    );
}

#[test]
fn delays_durations_and_periods_become_switch_times() {
    for (variables, seconds) in [
        ("", &[0][..]),
        ("OMNITRACE_TRACE_DELAY=2", &[2]),
        ("OMNITRACE_TRACE_DELAY=2 OMNITRACE_TRACE_DURATION=3", &[2, 5]),
        ("OMNITRACE_TRACE_PERIODS=1:2:2,4:0", &[1, 3, 4, 6, 10]),
        ("OMNITRACE_TRACE_PERIODS=1:1:0:CLOCK_REALTIME", &[1, 2, 3, 4, 5, 6]),
    ] {
        let times: Vec<_> = settings(variables).switch_times().take(6).map(|time| time.as_secs()).collect();
        assert_eq!(times, seconds, "{variables}");
    }
}
