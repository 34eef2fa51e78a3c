//! A criterion benchmark, as `cargo bench` runs it.

use std::hint::black_box;

use criterion::Criterion;
use omnitrace::component::{CountingAllocator, HeapBytes};
use omnitrace::criterion::{Measurement, Profiler};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);

#[omnitrace::instrument]
fn allocate() -> Vec<u8> {
    Vec::with_capacity(black_box(300))
}

fn main() {
    let criterion = Criterion::default().with_measurement(Measurement::<HeapBytes>::new().unwrap());
    let mut criterion = criterion.with_profiler(Profiler::default()).configure_from_args();
    for name in ["first", "100%pid% more"] {
        let mut calls = 0u64;
        criterion.bench_function(name, |bencher| bencher.iter(|| (calls += 1, allocate())));
        println!("calls {calls}");
    }
}
