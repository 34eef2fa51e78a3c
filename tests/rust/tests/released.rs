//! The journals in tests/journals hold every kind of frame, record, attachment and fact that their format has.
//! `tests/test_release.py` checks what the reports make of them.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use omnitrace_journal::format::frame::{self, Frames};
use omnitrace_journal::format::packing;
use omnitrace_journal::format::record::{self, Kind, Long};

/// The numbers that stand in some journals.
#[derive(Debug, Default)]
struct Kinds {
    frames: BTreeSet<u32>,
    tags: BTreeSet<u64>,
    records: BTreeSet<u8>,
    attachments: BTreeSet<u8>,
    facts: BTreeSet<u8>,
}

impl Kinds {
    fn add_path(&mut self, path: &Path) {
        if path.is_dir() {
            return path.read_dir().unwrap().for_each(|it| self.add_path(&it.unwrap().path()));
        } else if path.ends_with("lock") || path.ends_with("rings") {
            return;
        } else if path.extension().is_some_and(|it| it == "xz") {
            let folder = tempfile::tempdir().unwrap();
            assert!(
                Command::new("tar").arg("-xf").arg(path).current_dir(&folder).status().unwrap().success()
            );
            return self.add_path(folder.path());
        }
        let (mut file, mut room) = (Frames::new(File::open(path).unwrap()).unwrap(), Vec::new());
        while let Some(frame) = file.read().unwrap() {
            self.frames.insert(frame.kind.0);
            let packed = match frame.kind {
                frame::Kind::EVENTS => frame.payload,
                frame::Kind::CONDENSED | frame::Kind::CONDENSED_COPY => &frame.payload[1..],
                _ => continue,
            };
            self.add_records(packing::unpack(packed, &mut room).unwrap());
        }
    }

    fn add_records(&mut self, mut words: &[u64]) {
        while let [word, rest @ ..] = words {
            self.tags.insert(record::tag(*word));
            if record::tag(*word) != record::LONG {
                words = rest;
                continue;
            }
            let long;
            (long, words) = Long::split(words).unwrap();
            self.records.insert(long.kind.0);
            match long.kind {
                Kind::BEGIN | Kind::END | Kind::MARK => self.add_attachments(long.payload),
                Kind::FUTURE_BEGIN | Kind::SPAN_END => self.add_attachments(&long.payload[1..]),
                _ => {}
            }
        }
    }

    fn add_attachments(&mut self, mut words: &[u64]) {
        const FACT: u8 = 12;
        while let [head, rest @ ..] = words {
            self.attachments.insert(*head as u8);
            self.facts.extend(rest.first().filter(|_| *head as u8 == FACT).map(|it| *it as u8));
            words = &rest[(head >> 32).div_ceil(8) as usize..];
        }
    }
}

#[test]
fn version_1_has_a_sample_of_every_kind() {
    let mut kinds = Kinds::default();
    kinds.add_path(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../journals/1"));
    assert_eq!(kinds.frames, (1..=15).chain(32..=49).collect());
    assert_eq!(kinds.tags, (0..=2).collect());
    assert_eq!(kinds.records, (1..=23).collect());
    assert_eq!(kinds.attachments, (1..=16).collect());
    assert_eq!(kinds.facts, (1..=10).chain(32..=37).chain(64..=65).collect());
}
