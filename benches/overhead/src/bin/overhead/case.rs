//! Runs one contender once, and checks that it recorded everything.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use overhead::rounds::Build;

use crate::turns;

/// One way to run a contender.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    pub program: &'static str,
    pub mode: &'static str,
    pub threads: u64,
    /// On each thread.
    pub regions: u64,
    /// `KEY=value` settings.
    pub settings: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub ns: f64,
    pub process_ms: f64,
    pub peak_mib: f64,
    /// The size of the trace, or of what a peer writes. Past the limit, that of the trace and the journal.
    pub bytes: f64,
    /// What the mode `crowd` prints after the usual two figures.
    pub more: [f64; 6],
}

impl Case {
    pub fn total(&self) -> f64 {
        (self.threads * self.regions) as f64
    }

    pub fn run(&self, build: &Build) -> Sample {
        if self.program == "lmp" {
            return Sample { ns: self.against_bare_lammps(build), ..Sample::default() };
        }
        let folder = empty_folder("overhead-output");
        let start = Instant::now();
        let output = self.command(build, &folder).output().unwrap();
        let process_ms = start.elapsed().as_secs_f64() * 1e3;
        let figures: Vec<f64> =
            self.printed(output).split_whitespace().map(|it| it.parse().unwrap()).collect();
        let bytes = self.check(build, &folder) as f64;
        fs::remove_dir_all(&folder).unwrap();
        let more = figures[2..].try_into().unwrap_or_default();
        Sample { ns: figures[0], process_ms, peak_mib: figures[1] / 1024.0, bytes, more }
    }

    /// The ratio of the times that LAMMPS gives for its loop. The case's `regions` are its steps.
    fn against_bare_lammps(&self, build: &Build) -> f64 {
        let bare = Self { mode: "bare", ..*self };
        let jobs = [(*self, empty_folder("overhead-output")), (bare, empty_folder("overhead-bare"))];
        let outputs = turns::run(jobs.each_ref().map(|(case, folder)| case.command(build, folder)));
        let [own, bare] = outputs.map(|output| {
            let printed = self.printed(output);
            printed.split_once("Loop time of ").unwrap().1.split(' ').next().unwrap().parse::<f64>().unwrap()
        });
        for (case, folder) in jobs {
            case.check(build, &folder);
            fs::remove_dir_all(&folder).unwrap();
        }
        own / bare
    }

    fn printed(&self, output: Output) -> String {
        // The Perfetto SDK logs each session.
        let quiet = output.stderr.is_empty() || self.program == "peer-perfetto";
        assert!(output.status.success() && quiet, "{self:?}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into()
    }

    /// Then its `threads` are ranks.
    fn is_mpi(&self) -> bool {
        self.program == "lmp" || self.program.starts_with("mpi-")
    }

    /// The modes `run`, `uftrace`, `perf` and `samply` put the program under those.
    fn command(&self, build: &Build, folder: &Path) -> Command {
        let words = |text: &str| Vec::from_iter(text.split(' ').map(OsString::from));
        let mut line = match self.mode {
            "run" => vec![build.command().into(), "run".into(), "--".into()],
            "uftrace" => words("uftrace record --no-libcall --no-event -d data"),
            "perf" => words("perf record -q -N -F 1000 -e cpu-clock --call-graph dwarf -o data"),
            "samply" => words("samply record --save-only -r 1000 -o data"),
            _ => Vec::new(),
        };
        if self.program == "lmp" {
            line.splice(..0, turns::NOTING_GROUP.map(OsString::from));
            line.extend(words(&format!("lmp -log none -var steps {} -in", self.regions)));
            line.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("../lammps.in").into());
        } else {
            // The peers use no SDK of ours, so they are built only once.
            let is_peer = self.program.starts_with("peer-");
            let programs = if is_peer { &Build::today().programs } else { &build.programs };
            line.push(programs.join(self.program).into());
            line.extend(words(&format!("{} {} {}", self.mode, self.threads, self.regions)));
            line.push(folder.into());
        }
        if self.is_mpi() {
            // A single rank stays unbound, so that the keeper has a core.
            let binding = if self.threads == 1 { "none" } else { "core:overload-allowed" };
            let mpirun = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader --mca pml ob1 \
                          --mca oob_tcp_if_include lo";
            line.splice(..0, words(&format!("{mpirun} --bind-to {binding} -n {}", self.threads)));
        }
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]).current_dir(folder);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let usual = ["TIME_OUTPUT=off", "USE_PID=off", "VERBOSE=-1"];
        for (key, value) in usual.iter().chain(self.settings).filter_map(|pair| pair.split_once('=')) {
            command.env(format!("OMNITRACE_{key}"), value);
        }
        command.env("OMNITRACE_OUTPUT_PATH", folder);
        command
    }

    /// Returns the bytes written. The other peers check themselves.
    fn check(&self, build: &Build, folder: &Path) -> u64 {
        if self.settings.contains(&"USE_SAMPLING=on") {
            assert!(folder.join("sampling_percent.txt").exists(), "{self:?} took no samples");
        }
        let files = Vec::from_iter(
            fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()),
        );
        if self.mode == "uftrace" {
            let data = fs::read_dir(folder.join("data"))
                .unwrap()
                .map(|entry| entry.unwrap().metadata().unwrap().len());
            assert!(data.sum::<u64>() >= 32 * self.regions, "{self:?} lacks records");
        } else if ["perf", "samply"].contains(&self.mode) {
            assert!(files.iter().sum::<u64>() > 10_000, "{self:?} took no samples");
        } else if self.program == "interrupted" && self.mode == "run" {
            let least_hertz = if self.settings.contains(&"SAMPLING_FREQ=1000") { 900.0 } else { 90.0 };
            assert!(sampled_hertz(folder) > least_hertz, "{self:?} took too few samples");
        } else if self.is_mpi() && self.mode == "run" {
            let least = if self.program == "mpi-polling" { 4 } else { self.regions };
            for file in &["wall_clock.json", "wall_clock-2.json"][..self.threads as usize] {
                assert!(profile_calls(&folder.join(file)) >= least, "{self:?} lacks calls");
            }
        } else if self.program == "locks" && self.mode == "run" {
            assert_eq!(
                profile_calls(&folder.join("wall_clock.json")),
                2,
                "{self:?}: its thread's start and join"
            );
        } else if self.program == "floor" || ["bare", "dormant"].contains(&self.mode) {
            assert!(files.is_empty(), "{self:?} wrote files");
        } else if self.program == "peer-chrome" {
            let lines = BufReader::new(File::open(folder.join("trace.json")).unwrap()).lines();
            let ends = lines.filter(|line| line.as_ref().unwrap().contains(r#""ph":"E""#)).count();
            assert_eq!(ends as u64, self.threads * self.regions, "{self:?}");
        } else if self.program == "peer-perfetto" {
            let slices = begins_and_ends(&folder.join("perfetto-trace.proto"));
            assert_eq!(slices, [self.threads * self.regions; 2], "{self:?}");
        } else if !self.program.starts_with("peer-") {
            // One region stands around those that the filter leaves out.
            let regions = if self.mode == "left-out" { 1 } else { self.threads * self.regions };
            let trace = folder.join("perfetto-trace.proto");
            assert_eq!(profile_calls(&folder.join("wall_clock.json")), regions, "{self:?}: the profile");
            if self.mode == "gzip" {
                let mut report = Command::new(build.command());
                assert!(
                    report
                        .args(["report", ".", "-o", "all.proto.gz"])
                        .current_dir(folder)
                        .status()
                        .unwrap()
                        .success()
                );
                return folder.join("all.proto.gz").metadata().unwrap().len();
            }
            let has_trace = !self.settings.contains(&"PROFILE=on");
            if self.settings.contains(&"OVERHEAD_BUDGET=2") {
                // The profile has every region, and the timeline only the first.
                let [begins, ends] = begins_and_ends(&trace);
                assert!(begins == ends && begins > 0, "{self:?}: the trace has {begins}");
            } else if has_trace && folder.join("journal/snapshot").exists() {
                // Past the limit, the profile has every region, and the timeline must be nearly full.
                let limit = self
                    .settings
                    .iter()
                    .find_map(|it| it.strip_prefix("PERFETTO_BUFFER_SIZE_KB=")?.parse().ok());
                let ([begins, ends], room) =
                    (begins_and_ends(&trace), limit.unwrap_or(1_024_000u64) * 1024 / 16);
                assert!(
                    begins == ends && begins > room * 4 / 5,
                    "{self:?}: the trace has {begins} of {room}"
                );
                let journal = fs::read_dir(folder.join("journal"))
                    .unwrap()
                    .map(|it| it.unwrap().metadata().unwrap().len());
                return trace.metadata().unwrap().len() + journal.sum::<u64>();
            } else if has_trace {
                // Stack samples have slices too.
                let [begins, ends] = begins_and_ends(&trace);
                // A future has a slice for its life, and one for each poll.
                let regions = regions
                    * match self.mode {
                        "ready" => 2,
                        "yields" => 3,
                        _ => 1,
                    };
                let most = if self.settings.contains(&"USE_SAMPLING=on") {
                    regions + regions / 1000
                } else {
                    regions
                };
                assert!(
                    begins == ends && (regions..=most).contains(&begins),
                    "{self:?}: the trace has {begins}"
                );
                return trace.metadata().unwrap().len();
            }
        }
        files.iter().sum()
    }
}

fn empty_folder(name: &str) -> PathBuf {
    let folder = Build::today().programs.join(name);
    fs::remove_dir_all(&folder).ok();
    fs::create_dir(&folder).unwrap();
    folder
}

fn profile_calls(path: &Path) -> u64 {
    let profile: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let rows = profile["timemory"]["wall_clock"]["ranks"][0]["graph"].as_array().unwrap();
    rows.iter().map(|row| row["entry"]["laps"].as_u64().unwrap()).sum()
}

/// How many samples there are for each second that they stand for.
fn sampled_hertz(folder: &Path) -> f64 {
    let file = fs::read(folder.join("sampling_cpu_clock.json")).unwrap();
    let profile: serde_json::Value = serde_json::from_slice(&file).unwrap();
    let rows = profile["timemory"]["sampling_cpu_clock"]["ranks"][0]["graph"].as_array().unwrap();
    let main = &rows.iter().find(|row| row["prefix"].as_str().unwrap().ends_with("_main")).unwrap()["entry"];
    main["laps"].as_f64().unwrap() / main["repr_data"].as_f64().unwrap()
}

/// Counts the slice events of a Perfetto trace. The trace processor would need many GB for these.
fn begins_and_ends(path: &Path) -> [u64; 2] {
    let mut file = BufReader::with_capacity(1 << 20, File::open(path).unwrap());
    let (mut counts, mut packet) = ([0; 5], Vec::new());
    while varint(&mut file).is_some() {
        packet.resize(varint(&mut file).unwrap() as usize, 0);
        file.read_exact(&mut packet).unwrap();
        if let Some(mut kind) = field(&packet, 11).and_then(|event| field(event, 9)) {
            counts[varint(&mut kind).unwrap() as usize] += 1;
        }
    }
    [counts[1], counts[2]]
}

fn varint(source: &mut impl Read) -> Option<u64> {
    let (mut value, mut byte) = (0, [0]);
    for shift in (0..64).step_by(7) {
        source.read_exact(&mut byte).ok()?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    Some(value)
}

/// The bytes of a protobuf message's field.
fn field(mut message: &[u8], number: u64) -> Option<&[u8]> {
    loop {
        let tag = varint(&mut message)?;
        let length = match tag & 7 {
            0 => message.iter().position(|&byte| byte < 0x80)? + 1,
            1 => 8,
            5 => 4,
            _ => varint(&mut message)? as usize,
        };
        let value;
        (value, message) = message.split_at(length);
        if tag >> 3 == number {
            return Some(value);
        }
    }
}
