//! The table that compares today's build with a baseline. In every row, less is better.

use crate::rounds::spread;

/// A row is worse if its median ratio is above this, and chance explains its higher rounds less often than
/// [`CHANCE`].
const TOLERATED_RATIO: f64 = 1.01;
const CHANCE: f64 = 0.01;

pub fn print_head(title: &str) {
    println!("| {title} | Baseline | Today | Median ratio | Lowest to highest | Higher in |");
    println!("|---|---|---|---|---|---|");
}

/// Takes each round's figure of both builds. Returns whether today's is worse.
pub fn print_row(name: &str, unit: &str, today: &[f64], baseline: &[f64]) -> bool {
    let ratios = Vec::from_iter(today.iter().zip(baseline).map(|(today, baseline)| today / baseline));
    let [low, ratio, high] = spread(&ratios);
    let higher = today.iter().zip(baseline).filter(|(today, baseline)| today > baseline).count();
    let worse = ratio > TOLERATED_RATIO && chance_of_at_least(higher, ratios.len()) < CHANCE;
    println!(
        "| {name} | {:.2} {unit} | {:.2} {unit} | {ratio:.3} | {low:.2} to {high:.2} | {higher} of {}{} |",
        spread(baseline)[1],
        spread(today)[1],
        ratios.len(),
        if worse { ", **worse**" } else { "" }
    );
    worse
}

/// How likely one of two equal builds is the higher in at least so many of the rounds: the sign test.
fn chance_of_at_least(higher: usize, rounds: usize) -> f64 {
    let ways = |chosen: usize| (0..chosen).map(|at| (rounds - at) as f64 / (at + 1) as f64).product::<f64>();
    (higher..=rounds).map(ways).sum::<f64>() / 2f64.powi(rounds as i32)
}
