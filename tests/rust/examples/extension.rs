//! A library with a copy of the SDK of its own, which Python loads.

#[unsafe(no_mangle)]
extern "C" fn native(back: extern "C" fn()) {
    let _region = omnitrace::region!("native");
    back();
}

/// Computes for so many milliseconds.
#[unsafe(no_mangle)]
extern "C" fn relax(ms: u64) {
    let _region = omnitrace::region!("relax");
    let start = std::time::Instant::now();
    while start.elapsed().as_millis() < ms.into() {
        (0..2000u64).for_each(|it| _ = std::hint::black_box(it));
    }
}
