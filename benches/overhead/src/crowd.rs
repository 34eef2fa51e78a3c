//! Many threads that each run regions around a body of about 200 ns.
//!
//! All threads go through the same phases together, with and without the regions, so the keeper gets its full
//! load. The last two phases time each call, for the tail.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Instant;

use crate::{Cells, Job, body, counter};

/// How often the mean is taken. With the tail, the regions are spread over one phase more.
const TURNS: u64 = 3;

/// What one region surrounds.
#[inline(always)]
pub fn work(cells: &mut Cells) {
    body(cells);
    body(cells);
}

/// The nanoseconds of one call.
pub struct Calls {
    pub mean: f64,
    /// The 99.99th percentile.
    pub tail: f64,
    pub worst: f64,
}

/// The calls of [`work`] alone, and those of `region`, which runs it in a region. Then the mean with two bare reads
/// of the counter in place of the region: threads that share a core make those dearer than F.
pub fn measure(job: &Job, region: impl Fn(&mut Cells) + Sync) -> ([Calls; 2], f64) {
    let (barrier, calls) = (Barrier::new(job.threads as usize), job.regions / (TURNS + 1));
    let run = || {
        let (cells, mut means) = (&mut [1.0; _], [0.0; 3]);
        let mut ticks = [0, 1].map(|_| vec![u32::MAX; calls as usize]);
        for _ in 0..TURNS {
            means[0] += phase(&barrier, || (0..calls).for_each(|_| work(cells)));
            means[1] += phase(&barrier, || (0..calls).for_each(|_| region(cells)));
            means[2] += phase(&barrier, || (0..calls).for_each(|_| between_reads(cells)));
        }
        phase(&barrier, || time_each(&mut ticks[0], || work(cells)));
        phase(&barrier, || time_each(&mut ticks[1], || region(cells)));
        (means, ticks)
    };
    let (start, first) = (Instant::now(), counter());
    let threads: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..job.threads).map(|_| scope.spawn(run)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let ns_per_tick = start.elapsed().as_nanos() as f64 / (counter() - first) as f64;
    let mean = |side: usize| {
        threads.iter().map(|thread| thread.0[side]).sum::<f64>() / (TURNS * calls * job.threads) as f64
    };
    let both = [0, 1].map(|side| {
        let mut ticks: Vec<u32> = threads.iter().flat_map(|thread| &thread.1[side]).copied().collect();
        let at = ticks.len() - 1 - ticks.len() / 10_000;
        let (_, &mut tail, above) = ticks.select_nth_unstable(at);
        Calls {
            mean: mean(side),
            tail: f64::from(tail) * ns_per_tick,
            worst: f64::from(above.iter().copied().fold(tail, u32::max)) * ns_per_tick,
        }
    });
    (both, mean(2))
}

fn between_reads(cells: &mut Cells) {
    black_box(counter());
    work(cells);
    black_box(counter());
}

/// Returns its nanoseconds.
fn phase(barrier: &Barrier, calls: impl FnOnce()) -> f64 {
    barrier.wait();
    let start = Instant::now();
    calls();
    start.elapsed().as_nanos() as f64
}

fn time_each(ticks: &mut [u32], mut call: impl FnMut()) {
    let mut last = counter();
    for place in ticks {
        call();
        let now = counter();
        *place = (now - std::mem::replace(&mut last, now)).try_into().unwrap_or(u32::MAX);
    }
}
