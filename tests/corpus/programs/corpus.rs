//! What the Rust programs share: the counterpart of corpus.h.

use std::time::Instant;

/// How many threads compute.
pub fn workers() -> usize {
    env!("WORKERS").parse().unwrap()
}

/// A fixed amount of arithmetic, about so many milliseconds' worth.
macro_rules! compute {
    ($ms:expr) => {{
        let (mut value, mut left) = (f64::from(line!()), ($ms * 4e5) as u64);
        while left > 0 {
            value = value * 0.999 + 1.0;
            left -= 1;
        }
        std::hint::black_box(value);
    }};
}

/// Runs the program, which is told whether it is the fixed twin, and prints its time.
pub fn timed(program: impl FnOnce(bool)) {
    let start = Instant::now();
    program(std::env::args().nth(1).as_deref() == Some("fixed"));
    println!("elapsed {}", start.elapsed().as_nanos());
}

pub fn spawn<'scope>(
    scope: &'scope std::thread::Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() + Send + 'scope,
) {
    let name = name.to_owned();
    let thread = std::thread::Builder::new().name(name.clone()).spawn_scoped(scope, move || {
        let task = std::fs::read_link("/proc/thread-self").unwrap();
        println!("thread {name} {}", task.file_name().unwrap().to_string_lossy());
        work();
    });
    thread.unwrap();
}
