use std::hint::black_box;

use divan::Bencher;
use omnitrace::bench::Benchmark;

#[divan::bench(args = [1])]
fn marked(bencher: Bencher, byte: u8) {
    let _benchmark = Benchmark::start(&format!("marked/{byte}"));
    bencher.bench(|| marked_library::checksum(&[byte; 1000]));
}

#[inline(never)]
fn unmarked_sum() -> u64 {
    (0..100_000).map(black_box).sum()
}

#[divan::bench]
fn bare(bencher: Bencher) {
    let _benchmark = Benchmark::start("bare");
    bencher.bench(unmarked_sum);
}

fn main() {
    divan::main();
}
