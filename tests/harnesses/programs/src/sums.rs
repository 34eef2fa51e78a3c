use criterion::{BenchmarkId, Criterion};

fn main() {
    let mut criterion =
        Criterion::default().with_profiler(omnitrace::criterion_profiler!()).configure_from_args();
    criterion.bench_with_input(BenchmarkId::new("sums", 100), &[1; 100], |bencher, bytes| {
        bencher.iter(|| marked_library::checksum(bytes))
    });
}
