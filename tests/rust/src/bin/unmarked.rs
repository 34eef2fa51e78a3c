//! Spends 70% of its time in one function and 30% in another, and knows nothing of omnitrace.

use std::hint::black_box;

#[inline(always)]
fn burn(ms: i64) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let mut now_ms = || {
        // SAFETY: the pointer is to a local value.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        time.tv_sec * 1000 + time.tv_nsec / 1_000_000
    };
    let (until, mut sum) = (now_ms() + ms, 0);
    while now_ms() < until {
        sum += (0..100_000).map(black_box).sum::<u64>();
    }
    sum
}

#[inline(never)]
fn heavy() -> u64 {
    burn(700)
}

#[inline(never)]
fn light() -> u64 {
    burn(300)
}

#[inline(never)]
fn first_caller() -> u64 {
    heavy() + 1
}

#[inline(never)]
fn second_caller() -> u64 {
    light() + 2
}

fn main() {
    black_box(first_caller() + second_caller());
}
