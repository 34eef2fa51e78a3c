//! Measures the overhead, and prints it as Markdown. Arguments select the rows whose names hold them.
//!
//! Every case runs once in each round, in a process of its own, and a figure is the median of its rounds.

mod case;
mod rows;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};

use case::{Case, Sample, programs};
use rows::{PEERS, Row, Unit, case, cores, floor};

fn rounds() -> usize {
    std::env::var("ROUNDS").map_or(11, |rounds| rounds.parse().expect("ROUNDS is a number"))
}

struct Samples(BTreeMap<Case, Vec<Sample>>);

impl Samples {
    fn take(cases: impl Iterator<Item = Case>) -> Self {
        let mut samples: BTreeMap<_, _> = cases.map(|case| (case, Vec::new())).collect();
        for round in 1..=rounds() {
            eprintln!("round {round} of {}", rounds());
            samples.iter_mut().for_each(|(case, samples)| samples.push(case.run()));
        }
        Self(samples)
    }

    /// The lowest, the median and the highest of the rounds.
    fn spread(&self, cases: &[Case], figure: impl Fn(&[(Case, Sample)]) -> f64) -> [f64; 3] {
        let round =
            |round: usize| figure(&Vec::from_iter(cases.iter().map(|case| (*case, self.0[case][round]))));
        let mut figures: Vec<_> = (0..rounds()).map(round).collect();
        figures.sort_by(f64::total_cmp);
        [0, rounds() / 2, rounds() - 1].map(|at| figures[at])
    }

    fn median(&self, case: Case, figure: impl Fn(Sample) -> f64) -> f64 {
        self.spread(&[case], |it| figure(it[0].1))[1]
    }
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let chosen = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(word.as_str()));
    let rows: Vec<_> = rows::all().into_iter().filter(|row| chosen(row.name)).collect();
    let peer_cases = |&(name, program, regions)| {
        (name, [1, cores()].map(|threads| case(program, "static", threads, regions / threads / 2 * 2)))
    };
    let peers: Vec<_> = PEERS.iter().filter(|_| chosen("peers")).map(peer_cases).collect();
    let counts = [1, 2, 4, 8, 16].into_iter().filter(|&threads| threads <= cores() && chosen("scaling"));
    let crowds: Vec<_> = counts.map(|threads| case("ours", "crowd", threads, 1_600_000)).collect();
    let cases = rows
        .iter()
        .flat_map(|row| row.cases.clone())
        .chain(peers.iter().flat_map(|peer| peer.1))
        .chain(crowds.iter().copied())
        .chain([floor()]);
    compile_native();
    let samples = Samples::take(cases);
    let f = samples.median(floor(), |sample| sample.ns);

    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let cpu = cpu
        .lines()
        .find_map(|line| line.strip_prefix("model name"))
        .unwrap_or_default()
        .trim_start_matches([':', '\t', ' ']);
    println!("{cpu}, {} cores. F = {f:.1} ns.\n", cores());
    println!("| Per region | Median | Lowest to highest | Target |\n|---|---|---|---|");
    let mut missed = rows.iter().filter(|row| !print_row(row, &samples, f)).count();
    if !crowds.is_empty() {
        println!(
            "\n| Threads | Body, ns | Added | Target | Two bare reads add | 99.99%, µs: alone, recorded | Worst, µs: alone, recorded |"
        );
        println!("|---|---|---|---|---|---|---|");
    }
    missed += crowds.iter().filter(|&&case| !print_crowd(case, &samples, f)).count();
    if !peers.is_empty() {
        println!(
            "\n| Tool | One thread, ns | Every core, ns | Whole process, ns | Peak MiB | Bytes |\n|---|---|---|---|---|---|"
        );
    }
    for (name, [one, all]) in peers {
        let [ns, all_ns] = [one, all].map(|case| samples.median(case, |sample| sample.ns));
        let whole = samples.median(one, |sample| sample.process_ms) * 1e6 / one.total();
        let (peak, bytes) =
            (samples.median(one, |it| it.peak_mib), samples.median(one, |it| it.bytes) / one.total());
        println!("| {name} | {ns:.0} | {all_ns:.0} | {whole:.0} | {peak:.0} | {bytes:.0} |");
    }
    ExitCode::from(u8::from(missed > 0))
}

/// Returns whether the row meets its target.
fn print_row(row: &Row, samples: &Samples, f: f64) -> bool {
    let figures = samples.spread(&row.cases, row.figure);
    let (scale, unit, ns) = match row.unit {
        Unit::Floors => (f, "F", format!(" ({:.1} ns)", figures[1])),
        Unit::Plain(unit) => (1.0, unit, String::new()),
    };
    let [low, median, high] = figures.map(|figure| figure / scale);
    let met = row.target.is_none_or(|target| median <= target);
    let target = row.target.map(|target| format!("{target} {unit}{}", if met { "" } else { ", **missed**" }));
    println!(
        "| {} | {median:.2} {unit}{ns} | {low:.2} to {high:.2} | {} |",
        row.name,
        target.unwrap_or_default()
    );
    met
}

/// Returns whether the mean meets its target.
fn print_crowd(case: Case, samples: &Samples, f: f64) -> bool {
    const TARGET: f64 = 1.5;
    let added = samples.median(case, |sample| sample.ns) / f;
    let body = samples.median(case, |sample| sample.more[0]);
    let bare = samples.median(case, |sample| sample.more[5]) / f;
    let [tail_alone, tail, worst_alone, worst] =
        [1, 2, 3, 4].map(|at| samples.median(case, |it| it.more[at]) / 1e3);
    println!(
        "| {} | {body:.0} | {added:.2} F | {TARGET} F{} | {bare:.2} F | {tail_alone:.1}, {tail:.1} | {worst_alone:.0}, {worst:.0} |",
        case.threads,
        if added > TARGET { ", **missed**" } else { "" }
    );
    added <= TARGET
}

/// Builds the C++ and Fortran contenders against the staged installation. Where the sources are
/// not at hand, as on a machine that the programs were copied to, the copies serve.
fn compile_native() {
    let (sources, stage) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("native"), programs().join("../stage"));
    let module = stage.join("include/omnitrace/omnitrace.f90");
    let builds = [
        ("c++", "native", vec![sources.join("native.cpp")]),
        ("cc", "recursive", vec![sources.join("recursive.c")]),
        ("cc", "hooked", vec![sources.join("recursive.c"), "-finstrument-functions".into()]),
        ("gfortran", "fortran", vec![module, sources.join("fortran.f90")]),
    ];
    for (compiler, program, files) in builds.into_iter().filter(|_| sources.exists()) {
        let mut command = Command::new(compiler);
        command
            .current_dir(programs())
            .args(["-O2", "-Wall", "-Wextra", "-Werror", "-o", program])
            .args(files);
        command.args([
            "-I../stage/include",
            "-L../stage/lib",
            "-Wl,-rpath,$ORIGIN/../stage/lib",
            "-lomnitrace",
        ]);
        assert!(
            command.status().is_ok_and(|status| status.success()),
            "{compiler} cannot build the contender"
        );
    }
}
