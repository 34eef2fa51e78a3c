//! pprof's gzipped protobuf. Names and field numbers are those of its `profile.proto`.

use std::io::{Result, Write};

use flate2::{Compression, write::GzEncoder};
use omnitrace_report::Escaped;
use prost::Message;
use rustc_hash::FxHashMap;

use crate::analysis::merged::Merged;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<Pair>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Pair>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
}

/// A `ValueType`'s type and unit, a `Function`'s id and name, or a `Line`'s function and line.
#[derive(Message)]
struct Pair(#[prost(uint64, tag = "1")] u64, #[prost(uint64, tag = "2")] u64);

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    location_id: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    value: Vec<u64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    line: Vec<Pair>,
}

pub fn write(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    let string_table = ["", "calls", "count", "wall", "nanoseconds"].map(String::from).into();
    let mut profile =
        Profile { sample_type: vec![Pair(1, 2), Pair(3, 4)], string_table, ..Default::default() };
    let mut ids = FxHashMap::default();
    for &at in shown {
        // One number serves as a name's string, function and location.
        let id = |name| {
            *ids.entry(name).or_insert_with(|| {
                let id = profile.string_table.len() as u64;
                profile.string_table.push(Escaped(name).to_string());
                profile.function.push(Pair(id, id));
                profile.location.push(Location { id, line: vec![Pair(id, 0)] });
                id
            })
        };
        let location_id = merged.names(at).into_iter().rev().map(id).collect();
        profile.sample.push(Sample {
            location_id,
            value: vec![merged.nodes[at].calls, merged.nodes[at].self_ns as u64],
        });
    }
    let mut packed = GzEncoder::new(out, Compression::default());
    packed.write_all(&profile.encode_to_vec())?;
    packed.try_finish()
}
