//! Heat spreads over a plate. Four threads relax a band of it each, and the main thread checks the result.
//!
//! Run it with `cargo run --release --example quickstart`, and open the trace at <https://ui.perfetto.dev>.

use std::sync::{Barrier, RwLock};
use std::thread;

const SIZE: usize = 768;
const WORKERS: usize = 4;
const STEPS: usize = 12;

#[derive(Clone)]
struct Plate {
    cells: Vec<f64>,
}

#[omnitrace::instrument(category = "solver")]
impl Plate {
    /// A cold plate with a hot top edge.
    fn new() -> Self {
        Self { cells: (0..SIZE * SIZE).map(|cell| if cell < SIZE { 100.0 } else { 0.0 }).collect() }
    }

    /// The next temperatures of some rows: each inner cell takes the mean of its neighbours.
    fn relax(&self, rows: std::ops::Range<usize>) -> Vec<f64> {
        let next = |cell: usize| match (cell / SIZE, cell % SIZE) {
            (0, _) | (_, 0) => self.cells[cell],
            (row, column) if row.max(column) == SIZE - 1 => self.cells[cell],
            _ => {
                [cell - SIZE, cell - 1, cell + 1, cell + SIZE]
                    .map(|near| self.cells[near])
                    .iter()
                    .sum::<f64>()
                    / 4.0
            }
        };
        (rows.start * SIZE..rows.end * SIZE).map(next).collect()
    }

    fn store(&mut self, first_row: usize, band: &[f64]) {
        self.cells[first_row * SIZE..][..band.len()].copy_from_slice(band);
    }

    fn distance(&self, other: &Self) -> f64 {
        self.cells.iter().zip(&other.cells).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
    }
}

#[omnitrace::instrument(category = "sync")]
fn wait(barrier: &Barrier) {
    barrier.wait();
}

#[omnitrace::instrument(fields(band))]
fn work(band: usize, plate: &RwLock<Plate>, barrier: &Barrier) {
    let rows = band * SIZE / WORKERS..(band + 1) * SIZE / WORKERS;
    for step in 0..STEPS {
        let _step = omnitrace::region!("step", fields(step));
        let next = plate.read().unwrap().relax(rows.clone());
        wait(barrier);
        plate.write().unwrap().store(rows.start, &next);
        wait(barrier);
    }
}

#[omnitrace::instrument]
fn watch(plate: &RwLock<Plate>, barrier: &Barrier, mut previous: Plate) -> f64 {
    let mut change = 0.0;
    for _ in 0..STEPS {
        wait(barrier);
        wait(barrier);
        let plate = plate.read().unwrap();
        change = plate.distance(&previous);
        previous.cells.copy_from_slice(&plate.cells);
        omnitrace::counter!("change", change);
    }
    change
}

#[omnitrace::main]
#[omnitrace::instrument]
fn main() {
    let start = Plate::new();
    let (plate, barrier) = (&RwLock::new(start.clone()), &Barrier::new(WORKERS + 1));
    let change = thread::scope(|scope| {
        for band in 0..WORKERS {
            let worker = thread::Builder::new().name(format!("worker {band}"));
            worker.spawn_scoped(scope, move || work(band, plate, barrier)).unwrap();
        }
        watch(plate, barrier, start)
    });
    omnitrace::mark!("done");
    println!("the last of {STEPS} steps changed the plate by {change:.1}");
}
