//! `omnitrace::reader` on the journals that a release has stored, and on new ones.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use omnitrace::reader::{Recording, Slice, SliceKind, Value};

fn stored(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder)
}

fn slices(recording: &Recording) -> Vec<Slice> {
    recording.slices().unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_finished_journal_gives_each_kind_of_slice_with_its_fields() {
    let recording = Recording::open(stored("journals/1/finished/journal")).unwrap();
    let slices = slices(&recording);
    let one = |name: &str, kind| {
        let found = Vec::from_iter(slices.iter().filter(|it| (it.name(), it.kind()) == (name, kind)));
        assert_eq!(found.len(), 1, "{name}");
        found[0]
    };
    assert!(slices.is_sorted_by_key(Slice::start));

    let outer = one("release::everything", SliceKind::Region);
    let fields = [
        ("int", Value::Integer(-1)),
        ("uint", Value::Integer(2)),
        ("float", Value::Float(0.5)),
        ("yes", Value::Bool(true)),
        ("text", Value::Text("é".into())),
    ];
    assert_eq!(Vec::from_iter(outer.fields().map(|(key, value)| (key, value.clone()))), fields);
    assert_eq!((outer.thread(), outer.depth(), outer.rank(), outer.field("none")), (Some(0), 0, None, None));
    assert_eq!(one("c", SliceKind::Region).field("pointer"), Some(&Value::Integer(0x1000)));
    let (spin, mark) = (one("spin", SliceKind::Region), one("mark", SliceKind::Mark));
    assert!(spin.thread() > Some(0) && spin.field("trip_count") == Some(&Value::Float(1.0)));
    assert_eq!(
        (mark.field("step"), mark.depth(), mark.duration()),
        (Some(&Value::Integer(7)), 1, Duration::ZERO)
    );
    let copy = one("CopyHostToDevice", SliceKind::DeviceWork);
    assert_eq!(
        (copy.category(), copy.thread(), one("future", SliceKind::Span).thread()),
        ("device_hip", None, None)
    );
    let incomplete = Vec::from_iter(slices.iter().filter(|it| !it.is_complete()).map(Slice::name));
    assert_eq!(incomplete, ["open span", "open"]);

    let node = recording.call_tree().find(&["release::everything"]).unwrap();
    assert_eq!((node.count(), node.inclusive_time()), (1, outer.duration()));
    let readings = Vec::from_iter(recording.counters().unwrap().map(Result::unwrap));
    let own = Vec::from_iter(readings.iter().filter(|it| it.name() == "counter"));
    assert_eq!((own.len(), own[0].value(), own[0].unit(), own[0].pid()), (1, 2.5, "", outer.pid()));
    assert!((outer.start()..outer.start() + outer.duration()).contains(&own[0].time()));
}

#[test]
fn a_killed_journal_has_a_whole_tree_and_says_what_its_timeline_lacks() {
    let recording = Recording::open(stored("journals/1/killed")).unwrap();
    assert_eq!(recording.call_tree().find(&["open", "flood"]).unwrap().count(), 20_000);
    let slices = slices(&recording);
    assert!(slices.iter().filter(|it| it.name() == "flood").count() < 20_000);
    assert_eq!(slices.iter().find(|it| it.name() == "last").map(Slice::depth), Some(1));
    for part in ["ended without finishing", "the timeline"] {
        assert!(recording.warnings().iter().any(|warning| warning.contains(part)), "{recording:?}");
    }
}

#[test]
fn marks_keep_their_texts_when_they_are_too_many_to_be_names() {
    let (folder, texts) = (tempfile::tempdir().unwrap(), (0..70_000).map(|number| format!("line {number}")));
    let session = omnitrace::Session::builder().output_path(folder.path()).start().unwrap();
    texts.clone().for_each(|text| omnitrace::mark(&text));
    session.finish().unwrap();
    let marks = slices(&Recording::open(folder.path()).unwrap());
    assert!(marks.iter().map(Slice::name).eq(texts));
    assert!(marks.iter().all(|mark| mark.category() == "user" && mark.fields().next().is_none()));
}

#[test]
fn what_is_no_recording_gives_an_error_that_names_it() {
    let cases = [
        ("missing", ErrorKind::NotFound),
        ("c", ErrorKind::NotFound),
        ("tools.py", ErrorKind::NotADirectory),
    ];
    for (name, kind) in cases {
        let error = Recording::open(stored(name)).unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains(stored(name).to_str().unwrap()), "{error}");
    }
}
