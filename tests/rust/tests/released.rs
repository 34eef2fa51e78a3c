//! The journals in tests/journals hold every kind of frame, record and attachment that their format has.
//! `tests/test_release.py` checks what the reports make of them.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::mem::discriminant;
use std::path::Path;

use omnitrace_journal::format::frame::{self, Frames};
use omnitrace_journal::format::record::{self, Kind, Long};
use omnitrace_journal::format::{attachment, packing};

#[test]
fn version_1_has_a_sample_of_every_kind() {
    let journal = Path::new(env!("CARGO_MANIFEST_DIR")).join("../journals/1/finished/journal");
    let (mut frames, mut tags, mut records) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let (mut attachments, mut room) = (HashSet::new(), Vec::new());
    for file in ["header", "segment-000000", "symbols"] {
        let mut file = Frames::new(File::open(journal.join(file)).unwrap()).unwrap();
        while let Some(frame) = file.read().unwrap() {
            frames.insert(frame.kind.0);
            if frame.kind != frame::Kind::EVENTS {
                continue;
            }
            let mut words = packing::unpack(frame.payload, &mut room).unwrap();
            while let [word, rest @ ..] = words {
                tags.insert(record::tag(*word));
                if record::tag(*word) != record::LONG {
                    words = rest;
                    continue;
                }
                let long;
                (long, words) = Long::split(words).unwrap();
                records.insert(long.kind.0);
                if [Kind::BEGIN, Kind::END, Kind::MARK].contains(&long.kind) {
                    let kinds = attachment::decode(long.payload)
                        .map(|(_, value)| format!("{:?}", discriminant(&value)));
                    attachments.extend(kinds);
                }
            }
        }
    }
    assert_eq!(frames, (1..=7).collect());
    assert_eq!(tags, (0..=2).collect());
    assert_eq!(records, (1..=14).collect());
    assert_eq!(attachments.len(), 10);
}
