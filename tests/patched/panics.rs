//! Panics that pass patched functions, with destructors on the way.

use std::backtrace::Backtrace;
use std::hint::black_box;
use std::panic::{catch_unwind, set_hook};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static DROPS: AtomicU32 = AtomicU32::new(0);

struct Guard;

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        DROPS.fetch_add(1, Relaxed);
    }
}

#[inline(never)]
fn descend(depth: u32, fails: bool) -> (u64, f64, u128) {
    let _guard = Guard;
    assert!(depth > 0 || !fails);
    if depth == 0 { black_box((1, 2.0, 3)) } else { black_box(descend(depth - 1, fails)) }
}

#[inline(never)]
fn looks_back() -> String {
    black_box(Backtrace::force_capture().to_string())
}

#[inline(never)]
fn between() -> String {
    black_box(looks_back())
}

fn main() {
    set_hook(Box::new(|_| {}));
    let caught = (0..200).filter(|round| catch_unwind(|| descend(black_box(4), round % 2 == 0)).is_err()).count();
    let has_died = std::thread::spawn(|| descend(black_box(4), true)).join().is_err();
    let frames = between();
    let seen = ["looks_back", "between", "main"].map(|name| frames.contains(&format!("panics::{name}")));
    println!("{caught} {has_died} {} {seen:?}", DROPS.load(Relaxed));
}
