//! Rewrites a finished journal as if another host had recorded it, whose time of day is ahead by so many milliseconds,
//! and whose clock gains so many millionths.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use omnitrace_journal::format::frame::{self, Frames, Kind};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::{codec, layout};
use omnitrace_journal::replay::Pair;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, journal, host, ahead_ms, ppm] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: rehost JOURNAL HOST MILLISECONDS PPM".into());
    };
    let (journal, ahead_ms, ppm) = (Path::new(journal), ahead_ms.parse::<i64>()?, ppm.parse::<i64>()?);
    let header = Header::read(journal)?;
    let drifted = |ns: u64| ns.wrapping_add_signed(ns.wrapping_sub(header.start_ns) as i64 * ppm / 1_000_000);
    for segment in (0..).map(|number| layout::segment(journal, number)).take_while(|it| it.exists()) {
        let (mut frames, mut out) = (Frames::new(File::open(&segment)?)?, frame::preamble().to_vec());
        while let Some(frame) = frames.read()? {
            let payload = match frame.kind {
                Kind::CLOCK => {
                    let pair: Pair = codec::from_words(frame.payload)?;
                    codec::to_words(&Pair { ns: drifted(pair.ns), ..pair })
                }
                Kind::FLUSHED | Kind::STOPPED => codec::to_words(&drifted(codec::from_words(frame.payload)?)),
                _ => frame.payload.into(),
            };
            let head = frame::head(frame.kind, frame.ring, frame.position, bytemuck::cast_slice(&payload));
            out.write_all(bytemuck::cast_slice(&[&head[..], &payload].concat()))?;
        }
        fs::write(segment, out)?;
    }
    let start_unix_ns = header.start_unix_ns.wrapping_add_signed(ahead_ms * 1_000_000);
    Ok(Header { host: host.clone(), boot: host.clone(), start_unix_ns, ..header }.write(journal)?)
}
