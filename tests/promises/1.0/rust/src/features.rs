//! What the optional cargo features add.

pub fn use_each() {
    #[cfg(feature = "capi")]
    call_c();
    #[cfg(feature = "tracing")]
    trace();
}

#[cfg(feature = "capi")]
fn call_c() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn omnitrace_push_region(name: *const c_char) -> c_int;
        fn omnitrace_user_pop_region(name: *const c_char) -> c_int;
        safe fn omnitrace_finalize();
    }
    // SAFETY: the name is a C string.
    let pushed = unsafe { omnitrace_push_region(c"from C".as_ptr()) };
    omnitrace_finalize();
    drop(omnitrace::region!("inside C"));
    // SAFETY: as above.
    println!("the C calls: {pushed} {}", unsafe { omnitrace_user_pop_region(c"from C".as_ptr()) });
}

#[cfg(feature = "tracing")]
fn trace() {
    use omnitrace::tracing::Layer;
    use tracing_subscriber::prelude::*;

    println!("{:?}", Layer::default());
    tracing::subscriber::with_default(tracing_subscriber::registry().with(Layer::default()), || {
        let span = tracing::info_span!(target: "web", "handle", id = 3, late = tracing::field::Empty);
        span.in_scope(|| tracing::info!(size = 0.5, "hello {}", 7));
        span.in_scope(|| _ = span.record("late", true));
    });
}

#[cfg(feature = "criterion")]
pub fn benchmark() {
    use criterion::measurement::Measurement as _;
    use criterion::profiler::Profiler as _;
    use omnitrace::component::HeapBytes;
    use omnitrace::criterion::{Measurement, Profiler};

    let (mut profiler, folder) = (Profiler::default(), std::path::Path::new("out/criterion"));
    profiler.start_profiling("sort", folder);
    drop(omnitrace::region!("benchmarked"));
    profiler.stop_profiling("sort", folder);

    let measurement: Result<_, String> = Measurement::<HeapBytes>::new();
    if let Ok(measurement) = measurement {
        let start = measurement.start();
        std::hint::black_box(vec![0u8; 3000]);
        let bytes = measurement.end(start);
        println!("criterion: {} ({measurement:?})", measurement.formatter().format_value(bytes));
        drop(criterion::Criterion::default().with_measurement(measurement).with_profiler(profiler));
    }
}
