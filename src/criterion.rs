//! Profiles of criterion's benchmarks, and components as its measurements.
//!
//! ```no_run
//! use criterion::{Criterion, criterion_group, criterion_main};
//!
//! fn sorting(criterion: &mut Criterion) {
//!     criterion.bench_function("sort", |bencher| {
//!         bencher.iter(|| {
//!             let _region = omnitrace::region!("sort");
//!             [3, 1, 2].sort();
//!         })
//!     });
//! }
//!
//! criterion_group! {
//!     name = benches;
//!     config = Criterion::default().with_profiler(omnitrace::criterion::Profiler::default());
//!     targets = sorting
//! }
//! criterion_main!(benches);
//! ```

use std::marker::PhantomData;
use std::path::Path;

use criterion::Throughput;
use criterion::measurement::ValueFormatter;

use crate::bench::Benchmark;
use crate::component::{Component, Stopwatch};

/// Makes a [`Benchmark`] of each in `cargo bench -- --profile-time SECONDS`, in `target/criterion/<benchmark>/profile`.
#[derive(Debug, Default)]
pub struct Profiler {
    benchmark: Option<Benchmark>,
}

impl criterion::profiler::Profiler for Profiler {
    fn start_profiling(&mut self, name: &str, folder: &Path) {
        self.benchmark = Some(Benchmark::start_in(name, folder));
    }

    fn stop_profiling(&mut self, _: &str, _: &Path) {
        self.benchmark = None;
    }
}

/// A [`Component`] in place of criterion's wall time, for `Criterion::with_measurement`.
///
/// Its values must add up, and criterion refuses a benchmark in which they are 0.
#[derive(Debug)]
pub struct Measurement<C>(PhantomData<fn() -> C>);

impl<C: Component> Measurement<C> {
    /// The measurement, or why the component does not work here.
    pub fn new() -> Result<Self, String> {
        C::availability().map(|()| Self(PhantomData))
    }

    /// The size of the unit that suits a value, and its name.
    fn unit(typical: f64) -> (f64, &'static str) {
        let larger: &[_] = match C::UNIT {
            "ns" => &[(1e9, "s"), (1e6, "ms"), (1e3, "µs")],
            "B" => &[(1e9, "GB"), (1e6, "MB"), (1e3, "kB")],
            _ => &[],
        };
        let own = (1.0, if C::UNIT.is_empty() { C::LABEL } else { C::UNIT });
        larger.iter().copied().find(|unit| typical >= unit.0).unwrap_or(own)
    }
}

impl<C: Component> criterion::measurement::Measurement for Measurement<C> {
    type Intermediate = Stopwatch<C>;
    type Value = f64;

    fn start(&self) -> Stopwatch<C> {
        Stopwatch::start()
    }

    fn end(&self, stopwatch: Stopwatch<C>) -> f64 {
        stopwatch.stop().get::<C>().unwrap_or(0.0)
    }

    fn add(&self, first: &f64, second: &f64) -> f64 {
        first + second
    }

    fn zero(&self) -> f64 {
        0.0
    }

    fn to_f64(&self, value: &f64) -> f64 {
        *value
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }
}

impl<C: Component> ValueFormatter for Measurement<C> {
    fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str {
        let (size, name) = Self::unit(typical);
        values.iter_mut().for_each(|value| *value /= size);
        name
    }

    fn scale_throughputs(&self, _: f64, throughput: &Throughput, values: &mut [f64]) -> &'static str {
        let (amount, name) = match *throughput {
            Throughput::Bits(bits) => (bits, "a bit"),
            Throughput::Bytes(bytes) | Throughput::BytesDecimal(bytes) => (bytes, "a byte"),
            Throughput::Elements(elements) | Throughput::ElementsAndBytes { elements, .. } => {
                (elements, "an element")
            }
        };
        values.iter_mut().for_each(|value| *value /= amount as f64);
        name
    }

    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str {
        Self::unit(0.0).1
    }
}
