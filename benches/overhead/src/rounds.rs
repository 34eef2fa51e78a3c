//! What the measuring programs share: the rows that were asked for, the rounds, and the builds that take turns.
//!
//! `BASELINE` names the folder of a second build of the contenders, which `benches/baseline` makes. With it, every
//! case runs once with each build in each round, and the tables compare the two.

use std::env;
use std::path::PathBuf;

/// How many times each case runs.
pub fn count() -> usize {
    env::var("ROUNDS").map_or(11, |rounds| rounds.parse().expect("ROUNDS is a number"))
}

/// Whether the arguments select what has this name. Without any, they select everything.
pub fn is_chosen(name: &str) -> bool {
    env::args().len() == 1 || env::args().skip(1).any(|word| name.contains(&word))
}

/// The contenders, built against one SDK, and its installation.
pub struct Build {
    pub programs: PathBuf,
}

impl Build {
    pub fn today() -> Self {
        Self { programs: env::current_exe().unwrap().parent().unwrap().into() }
    }

    /// Today's, and then the baseline if there is one.
    pub fn all() -> Vec<Self> {
        let baseline = env::var_os("BASELINE").map(|folder| Self { programs: folder.into() });
        [Self::today()].into_iter().chain(baseline).collect()
    }

    pub fn stage(&self) -> PathBuf {
        self.programs.with_file_name("stage")
    }

    pub fn command(&self) -> PathBuf {
        self.stage().join("bin/omnitrace")
    }
}

/// The order in which so many builds run in a round. Neither always has the advantage of coming second.
pub fn turns(builds: usize, round: usize) -> impl Iterator<Item = usize> {
    (0..builds).map(move |turn| (turn + round) % builds)
}

/// The lowest, the median and the highest.
pub fn spread(figures: &[f64]) -> [f64; 3] {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    [0, sorted.len() / 2, sorted.len() - 1].map(|at| sorted[at])
}
