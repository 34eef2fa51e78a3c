//! Measures `omnitrace report`, `critical-path` and `explain` on large runs, and prints Markdown.
//!
//! The argument `analysis` selects all of it, and `explain` the last.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs, io};

use overhead::rounds::{self, Build, is_chosen, spread};
use overhead::{INNER, OUTER, paired};

/// With this argument and a number of regions, the program is one rank of a run.
const RECORD: &str = "--record";

/// Records, and leaves without writing the reports.
fn record(regions: u64) -> ! {
    for _ in 0..regions / 2 {
        let _outer = omnitrace::region!(OUTER);
        let _inner = omnitrace::region!(INNER);
    }
    // SAFETY: the call takes only a number.
    unsafe { libc::_exit(0) }
}

/// A subcommand, its format, and whether its output fits a run of this many regions.
type Question = (&'static str, &'static str, fn(&str, u64) -> bool);

const TREE: Question = ("report", "csv", |table, regions| {
    let calls = table.lines().skip(1).map(|line| line.split(',').nth(3).unwrap().parse::<u64>().unwrap());
    calls.sum::<u64>() == regions
});
const PATH: Question = ("critical-path", "json", |path, _| path.contains(OUTER) && path.contains(INNER));

/// Any message or operation that was not matched, or that arrives early, would leave a note.
const FINDINGS: Question = ("explain", "json", |answer, _| {
    let answer: serde_json::Value = serde_json::from_str(answer).unwrap();
    let first = &answer["findings"][0];
    first["region"] == "compute" && first["rank"] == 5 && answer["notes"] == serde_json::json!([])
});

/// What one answer took.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_mib: f64,
}

/// Leaves the journals of this many ranks, each with this many regions, and returns their folder.
fn recorded(build: &Build, ranks: u64, regions: u64) -> PathBuf {
    let folder = build.programs.join("analysis-output");
    fs::remove_dir_all(&folder).ok();
    let settings = [
        ("ENABLED", "on"),
        ("RUN_ID", "job"),
        ("TIME_OUTPUT", "off"),
        ("PERFETTO_BUFFER_SIZE_KB", "100000000"),
    ];
    for rank in 0..ranks {
        let mut command = Command::new(build.programs.join("analysis"));
        command.envs(settings.map(|(key, value)| (format!("OMNITRACE_{key}"), value)));
        command.env("OMNITRACE_OUTPUT_PATH", &folder).env("PMI_RANK", rank.to_string());
        assert!(command.args([RECORD, &regions.to_string()]).status().unwrap().success());
    }
    folder
}

/// The cost of an answer about such a run, for each build in each round. A build reads what its own SDK has recorded.
fn measure(builds: &[Build], question: Question, ranks: u64, regions: u64) -> Vec<Vec<Cost>> {
    let folders = Vec::from_iter(builds.iter().map(|build| recorded(build, ranks, regions)));
    let mut costs = vec![Vec::new(); builds.len()];
    for turn in (0..rounds::count()).flat_map(|round| rounds::turns(builds.len(), round)) {
        costs[turn].push(ask(question, builds[turn].command(), &folders[turn], ranks * regions));
    }
    folders.iter().for_each(|folder| fs::remove_dir_all(folder).unwrap());
    costs
}

#[allow(clippy::zombie_processes, reason = "wait4 waits for it")]
fn ask((subcommand, format, fits): Question, omnitrace: PathBuf, folder: &Path, regions: u64) -> Cost {
    let (start, mut command) = (Instant::now(), Command::new(omnitrace));
    command
        .arg(subcommand)
        .arg(folder)
        .args(["--format", format])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let output = io::read_to_string(child.stdout.take().unwrap()).unwrap();
    // SAFETY: all zeros are a valid `rusage`, and the pointers are to local values.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as _, &mut 0, 0, &mut usage);
        usage
    };
    assert!(fits(&output, regions), "{output}");
    Cost { seconds: start.elapsed().as_secs_f64(), peak_mib: usage.ru_maxrss as f64 / 1024.0 }
}

/// A row's name, its figure from one round's cost of each of [`RUNS`], its target and its unit.
type Row = (&'static str, fn([Cost; 6]) -> f64, f64, &'static str);

/// The question, the ranks, and the regions of each.
const RUNS: [(Question, u64, u64); 6] = [
    (TREE, 1, 10_000_000),
    (TREE, 1, 100_000_000),
    (TREE, 102, 100_000),
    (TREE, 1024, 100_000),
    (PATH, 1, 5_000_000),
    (PATH, 1, 50_000_000),
];

const ROWS: [Row; 9] = [
    ("The tree of 100 million regions", |[_, long, ..]| long.seconds, 5.0, "s"),
    ("Its peak memory", |[_, long, ..]| long.peak_mib, 200.0, "MiB"),
    ("Its time against that of 10 million", |[short, long, ..]| long.seconds / short.seconds, 12.0, "times"),
    ("Merging 1,024 ranks of 100,000 regions", |[_, _, _, many, ..]| many.seconds, 15.0, "s"),
    ("Its peak memory", |[_, _, _, many, ..]| many.peak_mib, 500.0, "MiB"),
    ("Its time against that of 102 ranks", |[_, _, few, many, ..]| many.seconds / few.seconds, 12.0, "times"),
    (
        "The critical path of 50 million regions, against the tree of 100",
        |[_, tree, .., path]| path.seconds / tree.seconds,
        10.0,
        "times",
    ),
    ("Its peak memory", |[.., path]| path.peak_mib, 50.0, "MiB"),
    ("Its time against that of 5 million", |[.., short, long]| long.seconds / short.seconds, 13.0, "times"),
];

fn main() -> ExitCode {
    if env::args().nth(1).as_deref() == Some(RECORD) {
        record(env::args().nth(2).unwrap().parse().unwrap());
    }
    let has_failed = is_chosen("analysis") && print_trees_and_paths();
    ExitCode::from(u8::from(has_failed | (is_chosen("analysis, explain") && print_findings())))
}

/// Returns whether a target is missed.
fn print_target(name: &str, figures: &[f64], target: f64, unit: &str) -> bool {
    let median = spread(figures)[1];
    let missed = if median > target { ", **missed**" } else { "" };
    println!("| {name} | {median:.2} {unit} | {target} {unit}{missed} |");
    median > target
}

/// The same. A baseline may have no such command, so it takes no part.
fn print_findings() -> bool {
    let (build, regions) = (Build::today(), 100_000);
    let folder = build.programs.join("analysis-output");
    let [few, many] = [128u64, 1024].map(|ranks| {
        fs::remove_dir_all(&folder).ok();
        let mut writer = Command::new(build.programs.join("halo-job"));
        assert!(
            writer.arg(&folder).args([ranks, regions].map(|it| it.to_string())).status().unwrap().success()
        );
        Vec::from_iter((0..rounds::count()).map(|_| ask(FINDINGS, build.command(), &folder, ranks * regions)))
    });
    fs::remove_dir_all(&folder).unwrap();
    let figures = |of: fn((&Cost, &Cost)) -> f64| Vec::from_iter(few.iter().zip(&many).map(of));
    println!("\n| `explain` | Median | Target |\n|---|---|---|");
    print_target("1,024 ranks of 100,000 regions, on 16 hosts", &figures(|it| it.1.seconds), 30.0, "s")
        | print_target("Its peak memory", &figures(|it| it.1.peak_mib), 1024.0, "MiB")
        | print_target(
            "Its time against that of 128 ranks",
            &figures(|it| it.1.seconds / it.0.seconds),
            10.0,
            "times",
        )
}

/// Returns whether a row misses its target, or is worse than in the baseline.
fn print_trees_and_paths() -> bool {
    let builds = Build::all();
    let costs = RUNS.map(|(question, ranks, regions)| measure(&builds, question, ranks, regions));
    let is_paired = builds.len() > 1;
    println!();
    if is_paired {
        paired::print_head("The command");
    } else {
        println!("| The command | Median | Target |\n|---|---|---|");
    }
    let mut failed = false;
    for (name, figure, target, unit) in ROWS {
        let figures = |build: usize| {
            Vec::from_iter(
                (0..rounds::count()).map(|round| figure(costs.each_ref().map(|it| it[build][round]))),
            )
        };
        if is_paired {
            failed |= paired::print_row(name, unit, &figures(0), &figures(1));
        } else {
            failed |= print_target(name, &figures(0), target, unit);
        }
    }
    failed
}
