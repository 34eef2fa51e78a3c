//! Any bytes as a journal's files, through to every report. Segments and snapshots make good seeds.

#![no_main]

use std::fs;

use omnitrace_journal::Journal;
use omnitrace_journal::format::{chunk, header::Header, layout};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = folder.path().join("journal");
    fs::create_dir(&path).unwrap();
    // The preamble's last bytes are unused, so they say which file this is.
    let segment = |index, bytes: &[u8]| fs::write(layout::segment(&path, index), bytes).unwrap();
    Header::default().write(&path).unwrap();
    match bytes.get(15).unwrap_or(&0) % 4 {
        0 => segment(0, bytes),
        1 => {
            let (snapshot, later) =
                bytes.split_at(bytes.windows(7).rposition(|it| it == b"OMNITRJ").unwrap_or(0));
            fs::write(path.join(layout::SNAPSHOT), snapshot).unwrap();
            segment(2, later);
        }
        2 => fs::write(path.join(layout::RINGS), [bytes, &[0; chunk::BYTES]].concat()).unwrap(),
        _ => fs::write(path.join(layout::HEADER), bytes).unwrap(),
    }
    // A header can name any file to write or to read, so then nothing is written.
    if let Some(journal) = Journal::open(&path).ok().filter(|it| *it.header() == Header::default()) {
        omnitrace_report::Summary::short(&omnitrace_report::Report::write(&journal)).to_string();
    }
});
