//! pprof's gzipped protobuf. Names and field numbers are those of its `profile.proto`.

use std::io::{Result, Write};

use flate2::{Compression, write::GzEncoder};
use omnitrace_analysis::merged::Merged;
use omnitrace_report::Escaped;
use prost::Message;
use rustc_hash::FxHashMap;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_type: Vec<Pair>,
    #[prost(message, repeated, tag = "2")]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    location: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    function: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    string_table: Vec<String>,
}

/// A `ValueType`'s type and unit, or a `Line`'s function and line.
#[derive(Message)]
struct Pair(#[prost(uint64, tag = "1")] u64, #[prost(uint64, tag = "2")] u64);

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    filename: u64,
}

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

/// Messages that follow one another are read as one. So each sample is written by itself, and none is kept.
pub fn write(out: &mut dyn Write, merged: &Merged, shown: &[usize]) -> Result<()> {
    let mut packed = GzEncoder::new(out, Compression::default());
    let mut append = |part: &Profile| packed.write_all(&part.encode_to_vec());
    append(&Profile { sample_type: vec![Pair(1, 2), Pair(3, 4)], ..Default::default() })?;
    let string_table =
        ["", if merged.is_sampled { "samples" } else { "calls" }, "count", "wall", "nanoseconds"]
            .map(String::from)
            .into();
    let mut names = Profile { string_table, ..Default::default() };
    let (mut functions, mut locations, mut path) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    let mut below = FxHashMap::<_, u64>::default();
    for node in merged.nodes.iter().filter(|_| merged.is_sampled) {
        *below.entry(node.parent).or_default() += node.calls;
    }
    for (at, node) in shown.iter().map(|&at| (at, &merged.nodes[at])) {
        path.truncate(node.depth);
        let (file, line) = node.source.as_ref().map_or(("", 0), |it| (&it.0, it.1));
        let function = *functions.entry((&node.name, file)).or_insert_with(|| {
            let id = names.string_table.len() as u64;
            names.string_table.extend([&node.name, file].map(|it| Escaped(it).to_string()));
            names.function.push(Function { id, name: id, filename: id + 1 });
            id
        });
        path.push(*locations.entry((function, line)).or_insert_with(|| {
            let id = names.location.len() as u64 + 1;
            names.location.push(Location { id, line: vec![Pair(function, line.into())] });
            id
        }));
        let location_id = path.iter().rev().copied().collect();
        // A node's samples include those below it, and pprof adds those itself.
        let count = node.calls.saturating_sub(below.get(&Some(at)).copied().unwrap_or(0));
        let sample = Sample { location_id, value: vec![count, node.self_ns as u64] };
        append(&Profile { sample: vec![sample], ..Default::default() })?;
    }
    append(&names)?;
    packed.try_finish()
}
