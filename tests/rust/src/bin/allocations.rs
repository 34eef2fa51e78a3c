//! Two benchmarks that allocate: `allocations FOLDER BYTES ITERATIONS`. Only the first takes that many bytes.

use std::hint::black_box;
use std::path::Path;

use omnitrace::bench::Benchmark;
use omnitrace::component::{CountingAllocator, HeapBytes};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);

#[omnitrace::instrument(name = "fill | `it`", components(HeapBytes))]
fn fill(bytes: usize) {
    black_box(Vec::<u8>::with_capacity(bytes));
}

fn main() {
    let words = Vec::from_iter(std::env::args());
    for (at, (name, bytes)) in
        [("grows | <b>", words[2].parse().unwrap()), ("steady", 64)].into_iter().enumerate()
    {
        let _benchmark = Benchmark::start_in(name, &Path::new(&words[1]).join(at.to_string()));
        (0..words[3].parse().unwrap()).for_each(|_: u32| fill(bytes));
    }
}
