//! A guard that is a temporary lives to the end of its statement, so the simulation runs with the results locked. The
//! fix takes two statements.

#[macro_use]
mod corpus;

use std::sync::Mutex;

#[inline(never)]
fn simulate_trial(seed: u32) -> u32 {
    compute!(4.0);
    seed
}

fn main() {
    let results = Mutex::new(Vec::new());
    corpus::timed(|fixed| {
        let run_trials = || {
            for seed in 0..112 / corpus::workers() as u32 {
                if fixed {
                    let outcome = simulate_trial(seed);
                    results.lock().unwrap().push(outcome);
                } else {
                    results.lock().unwrap().push(simulate_trial(seed));
                }
            }
        };
        std::thread::scope(|scope| {
            (0..corpus::workers()).for_each(|number| corpus::spawn(scope, &format!("worker-{number}"), run_trials));
        });
    });
}
