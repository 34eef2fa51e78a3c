//! Measures what a Rust developer is promised besides speed, and prints Markdown.
//!
//! The arguments select `gate`, `build` and `service`. `hour` takes an hour, and runs only if it is named.

use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use overhead::body;
use overhead::rounds::{self, Build, is_chosen, spread};

/// With this argument, a number of steps and a folder, the program is a benchmark.
const BENCHMARK: &str = "--benchmark";

fn benchmark(steps: u32, folder: &Path) {
    let _benchmark = omnitrace::bench::Benchmark::start_in("relax", folder);
    let (start, cells) = (Instant::now(), &mut [1.0; _]);
    while start.elapsed() < Duration::from_millis(300) {
        let _iteration = omnitrace::region!("relax");
        (0..steps).for_each(|_| body(black_box(cells)));
    }
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Build::today().programs.join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir(&folder).unwrap();
    folder
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Returns whether the target is missed.
fn print_row(name: &str, figure: f64, unit: &str, most: f64) -> bool {
    println!(
        "| {name} | {figure:.2} {unit} | {most} {unit}{} |",
        if figure > most { ", **missed**" } else { "" }
    );
    figure > most
}

/// In each of 20 trials, an unchanged benchmark and one with 5% more work are held against the base, with three runs each.
fn gate() -> bool {
    let (mut missed, mut silently, mut false_alarms) = (0.0, 0.0, 0.0);
    for _ in 0..20 {
        let folder = empty_folder("gate-output");
        for run in ["1", "2", "3"] {
            for (side, steps) in [("base", "200"), ("same", "200"), ("slower", "210")] {
                let mut command = Command::new(env::current_exe().unwrap());
                printed(command.args([BENCHMARK, steps]).arg(folder.join(side).join(run)));
            }
        }
        // Whether it fails, and whether it names the noise.
        let judge = |side| {
            let mut diff = Command::new(Build::today().command());
            diff.current_dir(&folder).args(["diff", "base", side, "--by", "p50", "--fail-above", "2.5"]);
            let output = diff.output().unwrap();
            let code = output.status.code().filter(|&code| code < 2).expect("the gate can judge");
            (code == 1, String::from_utf8_lossy(&output.stdout).contains("may hide a regression"))
        };
        let (fails, has_doubt) = judge("slower");
        (missed, silently) = (missed + f64::from(!fails), silently + f64::from(!fails && !has_doubt));
        false_alarms += f64::from(judge("same").0);
    }
    print_row("A slowdown of 5% passes the gate", missed, "of 20", 1.0)
        | print_row("It does so without a word about the noise", silently, "of 20", 1.0)
        | print_row("An unchanged benchmark fails it", false_alarms, "of 20", 1.0)
}

/// Clean builds of a library with one instrumented function.
fn build() -> bool {
    let marks = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../omnitrace-marks");
    let libraries = [
        ("omnitrace_marks", format!("omnitrace-marks = {{ path = {marks:?} }}")),
        ("tracing", "tracing = \"0.1\"".into()),
    ];
    let seconds = |(name, dependency): &(&str, String)| {
        let folder = empty_folder("build-output");
        let manifest = "[workspace]\n[package]\nname = \"library\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[dependencies]\n";
        fs::write(folder.join("Cargo.toml"), manifest.to_owned() + dependency).unwrap();
        fs::write(folder.join("lib.rs"), format!("#[{name}::instrument]\npub fn work() {{}}")).unwrap();
        let cargo = |word| {
            printed(Command::new("cargo").arg(word).current_dir(&folder).env_remove("CARGO_TARGET_DIR"))
        };
        cargo("fetch");
        let start = Instant::now();
        cargo("build");
        start.elapsed().as_secs_f64()
    };
    let ratios =
        Vec::from_iter((0..rounds::count()).map(|_| seconds(&libraries[0]) / seconds(&libraries[1])));
    print_row(
        "A clean build with `omnitrace-marks`, against one with tracing",
        spread(&ratios)[1],
        "times",
        1.0,
    )
}

/// The example service.
struct Shop {
    process: Child,
    port: String,
    folder: PathBuf,
}

impl Shop {
    fn start(name: &str, setting: (&str, &str)) -> Self {
        let (folder, mut command) = (empty_folder(name), Command::new(Build::today().programs.join("shop")));
        command
            .env("OMNITRACE_OUTPUT_PATH", &folder)
            .env("OMNITRACE_VERBOSE", "-1")
            .env(setting.0, setting.1);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, port: address.rsplit(':').next().unwrap().into(), folder }
    }

    /// Returns the 99th percentile that the client saw, in nanoseconds.
    fn load(&self, requests: u64) -> f64 {
        let seen = printed(
            Command::new(Build::today().programs.join("shoppers")).args([&self.port, &requests.to_string()]),
        );
        1e6 * seen.split_whitespace().nth_back(1).unwrap().parse::<f64>().unwrap()
    }

    /// Returns its peak memory in MiB, with the writing of its files.
    fn finish(&mut self) -> f64 {
        drop(self.process.stdin.take());
        // SAFETY: all zeros are a valid `rusage`, and the pointers are to local values.
        unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::wait4(self.process.id() as _, &mut 0, 0, &mut usage);
            usage.ru_maxrss as f64 / 1024.0
        }
    }

    fn megabytes(&self) -> f64 {
        // A segment may go while it looks.
        let sizes = Command::new("du").args(["-s", "-B1"]).arg(&self.folder).output().unwrap().stdout;
        String::from_utf8(sizes).unwrap().split('\t').next().unwrap().parse::<f64>().unwrap() / 1e6
    }

    /// Checks that every request was counted and both faults are named. Returns the 99th percentile.
    fn check(&self, requests: u64) -> f64 {
        let ask = |what, format| {
            printed(Command::new(Build::today().command()).arg(what).arg(&self.folder).args(["-f", format]))
        };
        let findings = ask("explain", "json");
        assert!(
            ["reload_prices", "check_password"]
                .iter()
                .all(|it| findings.contains(&format!("\"region\":\"{it}\""))),
            "{findings}"
        );
        let table = ask("report", "csv");
        let row = Vec::from_iter(table.lines().find(|row| row.starts_with("request,")).unwrap().split(','));
        assert_eq!(row[3], requests.to_string());
        row[row.len() - 2].parse().unwrap()
    }
}

fn service() -> bool {
    let error = |_| {
        let mut shop = Shop::start("service-output", ("OMNITRACE_ENABLED", "on"));
        let seen_ns = shop.load(4000);
        shop.finish();
        100.0 * (shop.check(4000) / seen_ns - 1.0).abs()
    };
    let errors = Vec::from_iter((0..rounds::count()).map(error));
    print_row("The service's p99 differs from its client's, at worst", spread(&errors)[2], "%", 5.0)
}

fn hour() -> bool {
    let mut shop = Shop::start("hour-output", ("OMNITRACE_KEEP_SLOWER_THAN", "20ms"));
    let (start, mut requests, mut megabytes) = (Instant::now(), 0, 0.0f64);
    while start.elapsed() < Duration::from_secs(3600) {
        shop.load(8000);
        (requests, megabytes) = (requests + 8000, megabytes.max(shop.megabytes()));
    }
    let peak_mib = shop.finish();
    shop.check(requests);
    print_row(&format!("An hour of {requests} requests, on disk while it runs"), megabytes, "MB", 100.0)
        | print_row("The same with its trace and reports", shop.megabytes(), "MB", 100.0)
        | print_row("The peak memory of the whole service", peak_mib, "MiB", 32.0)
}

fn main() -> ExitCode {
    if let [_, flag, steps, folder] = &Vec::from_iter(env::args())[..]
        && flag == BENCHMARK
    {
        benchmark(steps.parse().unwrap(), folder.as_ref());
        return ExitCode::SUCCESS;
    }
    let parts = [
        (is_chosen("gate"), gate as fn() -> bool),
        (is_chosen("build"), build),
        (is_chosen("service"), service),
        (env::args().any(|word| word == "hour"), hour),
    ];
    if parts.iter().any(|part| part.0) {
        println!("\n| For Rust developers | Figure | Target |\n|---|---|---|");
    }
    let missed = parts.into_iter().filter(|part| part.0 && part.1()).count();
    ExitCode::from(u8::from(missed > 0))
}
