//! Measures the overhead, and prints it as Markdown. Arguments select the rows whose names hold them.
//!
//! Every case runs once in each round, in a process of its own, and a figure is the median of its rounds.

mod case;
mod rows;
mod turns;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};

use case::{Case, Sample};
use overhead::paired;
use overhead::rounds::{self, Build, is_chosen, spread};
use rows::{PEERS, Row, Unit, case, cores, floor};

/// One build's sample of each case in each round.
struct Samples(BTreeMap<Case, Vec<Sample>>);

impl Samples {
    /// Those of each build. The builds run a case one right after the other.
    fn take(builds: &[Build], mut cases: Vec<Case>) -> Vec<Self> {
        cases.sort();
        cases.dedup();
        let mut all = Vec::from_iter(builds.iter().map(|_| Self(BTreeMap::new())));
        for round in 0..rounds::count() {
            eprintln!("round {} of {}", round + 1, rounds::count());
            for &case in &cases {
                for turn in rounds::turns(builds.len(), round) {
                    all[turn].0.entry(case).or_default().push(case.run(&builds[turn]));
                }
            }
        }
        all
    }

    /// The figure of each round.
    fn figures(&self, cases: &[Case], figure: impl Fn(&[(Case, Sample)]) -> f64) -> Vec<f64> {
        let round =
            |round: usize| figure(&Vec::from_iter(cases.iter().map(|case| (*case, self.0[case][round]))));
        (0..rounds::count()).map(round).collect()
    }

    fn median(&self, case: Case, figure: impl Fn(Sample) -> f64) -> f64 {
        spread(&self.figures(&[case], |it| figure(it[0].1)))[1]
    }
}

/// A tool's name, and its cases with one thread and with every core.
type Peer = (&'static str, [Case; 2]);

fn main() -> ExitCode {
    let builds = Build::all();
    let rows: Vec<_> = rows::all().into_iter().filter(|row| is_chosen(row.name)).collect();
    let peer_cases = |&(name, program, regions)| {
        (name, [1, cores()].map(|threads| case(program, "static", threads, regions / threads / 2 * 2)))
    };
    let peers: Vec<_> =
        PEERS.iter().filter(|_| is_chosen("peers") && builds.len() == 1).map(peer_cases).collect();
    let counts = [1, 2, 4, 8, 16].into_iter().filter(|&threads| threads <= cores() && is_chosen("scaling"));
    let crowds: Vec<_> = counts.map(|threads| case("ours", "crowd", threads, 1_600_000)).collect();
    let mut cases: Vec<_> = rows.iter().flat_map(|row| row.cases.clone()).collect();
    cases.extend(peers.iter().flat_map(|peer| peer.1).chain(crowds.iter().copied()));
    if cases.is_empty() {
        assert!(is_chosen("analysis, explain, corpus, functions, what-if"), "no row has such a name");
        return ExitCode::SUCCESS;
    }
    cases.push(floor());
    builds.iter().for_each(compile_native);
    let samples = Samples::take(&builds, cases);
    let f = samples[0].median(floor(), |sample| sample.ns);

    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let cpu = cpu
        .lines()
        .find_map(|line| line.strip_prefix("model name"))
        .unwrap_or_default()
        .trim_start_matches([':', '\t', ' ']);
    println!("{cpu}, {} cores. F = {f:.1} ns.\n", cores());
    let failures = match &samples[..] {
        [today, baseline] => print_pairs(&rows, &crowds, [today, baseline]),
        _ => print_targets(&rows, &crowds, &samples[0], f),
    };
    print_peers(&peers, &samples[0]);
    ExitCode::from(u8::from(failures > 0))
}

/// Returns how many rows are worse today than in the baseline.
fn print_pairs(rows: &[Row], crowds: &[Case], builds: [&Samples; 2]) -> usize {
    paired::print_head("Per region");
    let mut worse = 0;
    for row in rows {
        let [today, baseline] = builds.map(|samples| samples.figures(&row.cases, row.figure));
        let unit = match row.unit {
            Unit::Floors => "ns",
            Unit::Plain(unit) => unit,
        };
        worse += usize::from(paired::print_row(row.name, unit, &today, &baseline));
    }
    for &case in crowds {
        let [today, baseline] = builds.map(|samples| samples.figures(&[case], |it| it[0].1.ns));
        let name = format!("Added to a body, with threads: {}", case.threads);
        worse += usize::from(paired::print_row(&name, "ns", &today, &baseline));
    }
    worse
}

/// Returns how many rows miss their targets.
fn print_targets(rows: &[Row], crowds: &[Case], samples: &Samples, f: f64) -> usize {
    println!("| Per region | Median | Lowest to highest | Target |\n|---|---|---|---|");
    let missed = rows.iter().filter(|row| !print_row(row, samples, f)).count();
    if !crowds.is_empty() {
        println!(
            "\n| Threads | Body, ns | Added | Target | Two bare reads add | 99.99%, µs: alone, recorded | Worst, µs: alone, recorded |"
        );
        println!("|---|---|---|---|---|---|---|");
    }
    missed + crowds.iter().filter(|&&case| !print_crowd(case, samples, f)).count()
}

fn print_peers(peers: &[Peer], samples: &Samples) {
    if !peers.is_empty() {
        println!(
            "\n| Tool | One thread, ns | Every core, ns | Whole process, ns | Peak MiB | Bytes |\n|---|---|---|---|---|---|"
        );
    }
    for &(name, [one, all]) in peers {
        let [ns, all_ns] = [one, all].map(|case| samples.median(case, |sample| sample.ns));
        let whole = samples.median(one, |sample| sample.process_ms) * 1e6 / one.total();
        let (peak, bytes) =
            (samples.median(one, |it| it.peak_mib), samples.median(one, |it| it.bytes) / one.total());
        println!("| {name} | {ns:.0} | {all_ns:.0} | {whole:.0} | {peak:.0} | {bytes:.0} |");
    }
}

/// Returns whether the row meets its target.
fn print_row(row: &Row, samples: &Samples, f: f64) -> bool {
    let figures = spread(&samples.figures(&row.cases, row.figure));
    let (scale, unit, ns) = match row.unit {
        Unit::Floors => (f, "F", format!(" ({:.1} ns)", figures[1])),
        Unit::Plain(unit) => (1.0, unit, String::new()),
    };
    let [low, median, high] = figures.map(|figure| figure / scale);
    let met = row.target.is_none_or(|target| median <= target);
    let target = row.target.map(|target| format!("{target} {unit}{}", if met { "" } else { ", **missed**" }));
    let digits = if unit == "times" { 3 } else { 2 };
    println!(
        "| {} | {median:.digits$} {unit}{ns} | {low:.digits$} to {high:.digits$} | {} |",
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
fn compile_native(build: &Build) {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("native");
    let module = build.stage().join("include/omnitrace/omnitrace.f90");
    let mpi = |pattern: &str| vec![sources.join("mpi.c"), format!("-DPATTERN={pattern}").into()];
    let builds = [
        ("c++", "native", vec![sources.join("native.cpp")]),
        ("cc", "recursive", vec![sources.join("recursive.c")]),
        ("cc", "hooked", vec![sources.join("recursive.c"), "-finstrument-functions".into()]),
        ("cc", "interrupted", vec![sources.join("interrupted.c")]),
        ("cc", "locks", vec![sources.join("locks.c"), "-pthread".into()]),
        ("cc", "libcaliper.so", vec![sources.join("tool.c"), "-shared".into(), "-fPIC".into()]),
        (
            "c++",
            "forwarded",
            vec![sources.join("forwarded.cpp"), "libcaliper.so".into(), "-Wl,-rpath,$ORIGIN".into()],
        ),
        ("gfortran", "fortran", vec![module, sources.join("fortran.f90")]),
        ("mpicc.openmpi", "mpi-requests", mpi("requests")),
        ("mpicc.openmpi", "mpi-exchange", mpi("exchange")),
        ("mpicc.openmpi", "mpi-reduction", mpi("reduction")),
        ("mpicc.openmpi", "mpi-polling", mpi("polling")),
    ];
    for (compiler, program, files) in builds.into_iter().filter(|_| sources.exists()) {
        let mut command = Command::new(compiler);
        command
            .current_dir(&build.programs)
            .args(["-O2", "-Wall", "-Wextra", "-Werror", "-o", program])
            .args(files);
        command.args([
            "-I../stage/include",
            "-L../stage/lib",
            "-Wl,-rpath,$ORIGIN/../stage/lib",
            "-Wl,--as-needed",
            "-lomnitrace",
        ]);
        assert!(
            command.status().is_ok_and(|status| status.success()),
            "{compiler} cannot build the contender"
        );
    }
}
