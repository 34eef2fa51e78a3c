//! Usage: causal SCENARIO PASSES [PERCENT]. As `tests/causal/programs.c`, with Rust's own ways to wait.

use std::hint::black_box;
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use rayon::prelude::*;

/// Takes about so many microseconds.
macro_rules! work {
    ($($name:ident)+) => {$(
        #[inline(never)]
        fn $name(us: u64) -> u64 {
            let (mut value, factor) = (stringify!($name).len() as u64, black_box(6_364_136_223_846_793_005_u64));
            let mut left = us * 800;
            while left > 0 {
                (value, left) = (value.wrapping_mul(factor) ^ left, left - 1);
            }
            value >> 32
        }
    )+};
}
work!(load shade_tile encode write_entry prepare_entry);

/// A serial part, and then tiles on two threads.
fn tiles(passes: u64, kept: u64) -> u64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let frame = |_| {
        let loaded = load(3000 * kept / 100);
        let shaded: u64 = (0..16).into_par_iter().map(|_| shade_tile(250)).sum();
        omnitrace::mark!("pass");
        loaded + shaded
    };
    pool.install(|| (0..passes).map(frame).sum())
}

/// The slower end of a channel holds the other up. A span goes through it.
fn channel(passes: u64, kept: u64) -> u64 {
    let (sender, receiver) = mpsc::sync_channel(4);
    let send = move |_| sender.send((load(600), omnitrace::Span::begin("message"))).unwrap();
    std::thread::spawn(move || (0..passes).for_each(send));
    receiver.iter().map(|(value, _span)| value + encode(900 * kept / 100)).sum()
}

fn convoy(passes: u64, kept: u64) -> u64 {
    let sum = Mutex::new(0);
    let pass = |_| {
        let prepared = prepare_entry(600);
        let mut sum = sum.lock().unwrap();
        *sum += prepared + write_entry(900 * kept / 100);
        omnitrace::mark!("pass");
    };
    std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| (0..passes / 2).for_each(pass))));
    sum.into_inner().unwrap()
}

fn main() {
    let words = Vec::from_iter(std::env::args());
    let (passes, kept) = (words[2].parse().unwrap(), 100 - words.get(3).map_or(0, |it| it.parse().unwrap()));
    let start = Instant::now();
    let checksum = match &*words[1] {
        "tiles" => tiles(passes, kept),
        "channel" => channel(passes, kept),
        _ => convoy(passes, kept),
    };
    eprintln!("{} ns", start.elapsed().as_nanos() / u128::from(passes));
    println!("{checksum}");
}
