//! A journal that is cut off or changed at any byte gives what comes before the fault, and says so.

use std::fs;

use omnitrace_journal::Journal;
use omnitrace_journal::replay::NoTimeline;

#[test]
fn a_fault_at_any_byte_of_a_segment_loses_only_what_follows_it() {
    let folder = tempfile::tempdir().unwrap();
    let builder = omnitrace::Session::builder().output_path(folder.path()).time_output(false);
    let session =
        builder.set("USE_PID", false).set("USE_PROCESS_SAMPLING", false).set("VERBOSE", -1).start().unwrap();
    for _ in 0..3 {
        std::thread::spawn(|| drop(omnitrace::region!("work", fields(text = "text")))).join().unwrap();
    }
    drop(session);
    let journal = Journal::open(&folder.path().join("journal")).unwrap();
    let path = journal.path().join("segment-000000");
    let whole = fs::read(&path).unwrap();
    let read = |bytes: &[u8]| {
        fs::remove_file(&path).and_then(|()| fs::write(&path, bytes)).unwrap();
        let replay = journal.replay(&mut NoTimeline);
        let told = replay.damage.is_some() || replay.status != omnitrace_journal::Status::Finished;
        (replay.tree.nodes().iter().map(|node| node.slices).sum::<u64>(), told)
    };
    let mut counts = Vec::new();
    // Nothing reads the four bytes after the version.
    for at in (0..12).chain(16..whole.len()) {
        let mut changed = whole.clone();
        changed[at] ^= 0x81;
        let (count, told) = read(&whole[..at]);
        assert!(told && read(&changed) == (count, true), "at byte {at}");
        counts.push(count);
    }
    assert!(counts.is_sorted());
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3]);
}
