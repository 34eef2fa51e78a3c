//! A test that asserts on its own trace: a cache must load each block once, and never hold more than it may.
//!
//! `cargo test --example own_trace --features reader`

use std::collections::VecDeque;

const CAPACITY: usize = 2;

#[derive(Default)]
struct Cache {
    blocks: VecDeque<u32>,
}

#[omnitrace::instrument]
impl Cache {
    fn get(&mut self, block: u32) {
        if !self.blocks.contains(&block) {
            self.load(block);
        }
    }

    #[omnitrace::instrument(fields(block))]
    fn load(&mut self, block: u32) {
        self.blocks.truncate(CAPACITY - 1);
        self.blocks.push_front(block);
        omnitrace::counter!("cached blocks", self.blocks.len());
    }
}

fn scan() {
    let mut cache = Cache::default();
    [7, 7, 8, 7, 8, 9, 9].into_iter().for_each(|block| cache.get(block));
}

#[omnitrace::main]
fn main() {
    scan();
}

/// A session records every thread of its process, so such a test is best alone in its file.
#[test]
fn each_block_is_loaded_once() -> Result<(), Box<dyn std::error::Error>> {
    use omnitrace::reader::{Recording, Value};

    let folder = std::env::temp_dir().join(format!("own-trace-{}", std::process::id()));
    let session = omnitrace::Session::builder().output_path(&folder).start()?;
    scan();
    session.finish()?;

    let recording = Recording::open(&folder)?;
    assert!(recording.warnings().is_empty(), "{recording:?}");
    let calls = |path: &[&str]| recording.call_tree().find(path).map(|node| node.count());
    assert_eq!((calls(&["Cache::get"]), calls(&["Cache::get", "Cache::load"])), (Some(7), Some(3)));

    let slices = recording.slices()?.collect::<Result<Vec<_>, _>>()?;
    let loaded =
        slices.iter().filter(|slice| slice.name() == "Cache::load").filter_map(|it| it.field("block"));
    assert_eq!(Vec::from_iter(loaded.cloned()), [7, 8, 9].map(Value::Integer));

    let readings = recording.counters()?.collect::<Result<Vec<_>, _>>()?;
    let sizes = readings.iter().filter(|reading| reading.name() == "cached blocks").map(|it| it.value());
    assert_eq!(Vec::from_iter(sizes), [1.0, 2.0, 2.0]);

    Ok(std::fs::remove_dir_all(folder)?)
}
