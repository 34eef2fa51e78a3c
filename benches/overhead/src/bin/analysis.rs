//! Measures `omnitrace report` and `omnitrace critical-path` on large runs, and prints Markdown. Each figure is the median of three.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs, io};

use overhead::{INNER, OUTER};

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

/// The seconds and the peak MiB for an answer about this many ranks, each with this many regions.
fn measure(question: Question, ranks: u64, regions: u64) -> (f64, f64) {
    let program = env::current_exe().unwrap();
    let folder = program.with_file_name("analysis-output");
    fs::remove_dir_all(&folder).ok();
    for rank in 0..ranks {
        let settings = [
            ("ENABLED", "on"),
            ("RUN_ID", "job"),
            ("TIME_OUTPUT", "off"),
            ("PERFETTO_BUFFER_SIZE_KB", "100000000"),
        ];
        let mut command = Command::new(&program);
        command
            .arg(regions.to_string())
            .envs(settings.map(|(key, value)| (format!("OMNITRACE_{key}"), value)));
        assert!(
            command
                .env("OMNITRACE_OUTPUT_PATH", &folder)
                .env("PMI_RANK", rank.to_string())
                .status()
                .unwrap()
                .success()
        );
    }
    let mut samples = [0; 3]
        .map(|_| ask(question, program.with_file_name("../stage/bin/omnitrace"), &folder, ranks * regions));
    fs::remove_dir_all(&folder).unwrap();
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    samples[1]
}

#[allow(clippy::zombie_processes, reason = "wait4 waits for it")]
fn ask((subcommand, format, fits): Question, omnitrace: PathBuf, folder: &Path, regions: u64) -> (f64, f64) {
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
    (start.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / 1024.0)
}

fn main() -> ExitCode {
    if let Some(regions) = env::args().nth(1) {
        record(regions.parse().unwrap());
    }
    let [tenth, one, tenth_of_ranks, ranks] =
        [(1, 10_000_000), (1, 100_000_000), (102, 100_000), (1024, 100_000)]
            .map(|it| measure(TREE, it.0, it.1));
    let [tenth_of_path, path] = [5_000_000, 50_000_000].map(|regions| measure(PATH, 1, regions));
    let rows = [
        ("The tree of 100 million regions", one.0, 5.0, "s"),
        ("Its peak memory", one.1, 200.0, "MiB"),
        ("Its time against that of 10 million", one.0 / tenth.0, 12.0, "times"),
        ("Merging 1,024 ranks of 100,000 regions", ranks.0, 15.0, "s"),
        ("Its peak memory", ranks.1, 500.0, "MiB"),
        ("Its time against that of 102 ranks", ranks.0 / tenth_of_ranks.0, 12.0, "times"),
        ("The critical path of 50 million regions, against the tree of 100", path.0 / one.0, 10.0, "times"),
        ("Its peak memory", path.1, 50.0, "MiB"),
        ("Its time against that of 5 million", path.0 / tenth_of_path.0, 13.0, "times"),
    ];
    println!("| The command | Median | Target |\n|---|---|---|");
    for (name, figure, target, unit) in rows {
        println!(
            "| {name} | {figure:.2} {unit} | {target} {unit}{} |",
            if figure > target { ", **missed**" } else { "" }
        );
    }
    ExitCode::from(u8::from(rows.iter().any(|row| row.1 > row.2)))
}
