//! What every contender shares: its arguments, its loop and its report.
//!
//! A contender is a program that takes `MODE THREADS REGIONS FOLDER`, runs that many regions on each thread,
//! nested two deep with 20-byte names, and prints the nanoseconds for each region and its peak memory in KiB.

pub mod crowd;
pub mod futures;
pub mod paired;
pub mod rounds;

use std::hint::black_box;
use std::path::PathBuf;
use std::sync::Barrier;
use std::time::Instant;
use std::{env, fs, thread};

pub const OUTER: &str = "outer_region_20bytes";
pub const INNER: &str = "inner_region_20bytes";

pub struct Job {
    pub mode: String,
    pub threads: u64,
    pub regions: u64,
    pub folder: PathBuf,
}

impl Job {
    pub fn from_arguments() -> Self {
        let [mode, threads, regions, folder]: [String; 4] =
            Vec::from_iter(env::args().skip(1)).try_into().expect("MODE THREADS REGIONS FOLDER");
        Self {
            mode,
            threads: threads.parse().unwrap(),
            regions: regions.parse().unwrap(),
            folder: folder.into(),
        }
    }

    pub fn total(&self) -> u64 {
        self.threads * self.regions
    }

    /// Calls `pair`, which makes two regions, on every thread. Returns the slowest one's time for each region.
    pub fn time(&self, pair: impl Fn() + Sync) -> f64 {
        self.time_loop(|pairs| (0..pairs).for_each(|_| pair()))
    }

    /// The same for a contender that needs to see the whole loop.
    pub fn time_loop(&self, pairs: impl Fn(u64) + Sync) -> f64 {
        let barrier = Barrier::new(self.threads as usize);
        let run = || {
            barrier.wait();
            let start = Instant::now();
            pairs(self.regions / 2);
            start.elapsed().as_nanos() as f64 / self.regions.max(1) as f64
        };
        thread::scope(|scope| {
            let others: Vec<_> = (1..self.threads).map(|_| scope.spawn(run)).collect();
            let own = run();
            others.into_iter().map(|other| other.join().unwrap()).fold(own, f64::max)
        })
    }

    /// What `pair`, which runs [`body`] in two regions, adds to each. A shared machine changes its speed from one
    /// moment to the next, so short turns with and without the regions alternate.
    pub fn added(&self, pair: impl Fn(&mut Cells)) -> f64 {
        let bare = |cells: &mut Cells| (0..2).for_each(|_| body(cells));
        let cells = &mut [1.0; _];
        let turns = 0..self.regions / 2 / TURN;
        turns.map(|_| turn(|| pair(cells)) - turn(|| bare(cells))).sum::<f64>() / self.regions as f64
    }

    /// Calls `region`, which runs [`body`] so many times in one region, with 1 to 7 at random. Returns the nanoseconds that the
    /// same bodies take alone, in alternating turns.
    pub fn unevenly(&self, region: impl Fn(&mut Cells, u64)) -> f64 {
        let (cells, mut states) = (&mut [1.0; _], [1u64; 2]);
        let mut bodies = |side: usize| {
            states[side] = states[side].wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            1 + (states[side] >> 33) % 7
        };
        let both = |_| {
            turn(|| region(cells, bodies(0)));
            turn(|| (0..bodies(1)).for_each(|_| body(cells)))
        };
        (0..self.regions / TURN).map(both).sum()
    }

    /// The time of `first` over that of `second`, which make one region each, in alternating turns.
    pub fn ratio(&self, first: impl Fn(), second: impl Fn()) -> f64 {
        let turns = (0..self.regions / 2 / TURN).map(|_| (turn(&first), turn(&second)));
        let sums = turns.fold((0.0, 0.0), |sums, turn| (sums.0 + turn.0, sums.1 + turn.1));
        sums.0 / sums.1
    }
}

const TURN: u64 = 1000;

fn turn(mut pair: impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..TURN).for_each(|_| pair());
    start.elapsed().as_nanos() as f64
}

/// Prints the result. Call it last, so that the peak covers the final write.
pub fn report(ns: f64) {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    println!("{ns} {}", peak.trim().trim_end_matches(" kB"));
}

/// One read of the CPU's counter.
#[inline(always)]
pub fn counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(target_arch = "aarch64")]
    // SAFETY: Linux lets programs read this register.
    unsafe {
        let ticks;
        std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks);
        ticks
    }
}

pub type Cells = [f64; 80];

/// Real work: a stencil over a small array, whose sum is a chain that each call continues. So calls cannot
/// overlap, and a clock read cannot hide behind an idle core.
#[inline(never)]
pub fn body(cells: &mut Cells) {
    let mut sum = cells[0];
    for at in 1..cells.len() - 1 {
        let value = black_box(0.25 * (cells[at - 1] + cells[at + 1]));
        sum += value;
        cells[at] = if at % 2 == 0 { 1.0 } else { value + 0.5 };
    }
    cells[0] = sum * 1e-3;
}
