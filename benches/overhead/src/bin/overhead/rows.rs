//! The rows of the table: what each one runs, how its figure follows, and its target.

use crate::case::{Case, Sample};

const MILLION: u64 = 1_000_000;

pub enum Unit {
    /// Nanoseconds for each region, judged as a multiple of F.
    Floors,
    Plain(&'static str),
}

pub struct Row {
    pub name: &'static str,
    pub cases: Vec<Case>,
    /// From one round's sample of each case.
    pub figure: fn(&[(Case, Sample)]) -> f64,
    pub unit: Unit,
    pub target: Option<f64>,
}

pub fn case(program: &'static str, mode: &'static str, threads: u64, regions: u64) -> Case {
    Case { program, mode, threads, regions, settings: &[] }
}

pub fn floor() -> Case {
    case("floor", "counter", 1, 10 * MILLION)
}

pub fn cores() -> u64 {
    std::thread::available_parallelism().unwrap().get() as u64
}

fn per_region(name: &'static str, case: Case, target: impl Into<Option<f64>>) -> Row {
    Row { name, cases: vec![case], figure: |it| it[0].1.ns, unit: Unit::Floors, target: target.into() }
}

fn ratio(name: &'static str, first: Case, second: Case, target: f64) -> Row {
    let figure = |it: &[(Case, Sample)]| it[0].1.ns / it[1].1.ns;
    Row { name, cases: vec![first, second], figure, unit: Unit::Plain("times"), target: Some(target) }
}

fn memory(name: &'static str, regions: u64, settings: &'static [&'static str]) -> Row {
    Row {
        name,
        cases: vec![
            Case { settings, ..case("ours", "static", 2, regions / 2) },
            case("floor", "nothing", 2, 2),
        ],
        figure: |it| it[0].1.peak_mib - it[1].1.peak_mib,
        unit: Unit::Plain("MiB"),
        target: Some(32.0),
    }
}

pub fn all() -> Vec<Row> {
    let one_thread = |program, mode| case(program, mode, 1, 10 * MILLION);
    let rust = one_thread("ours", "static");
    let body = ["ours", "floor"].map(|program| case(program, "body", 1, 4 * MILLION));
    let hooked = Case { settings: &["ENABLED=on", "THROTTLE_COUNT=0"], ..one_thread("hooked", "linked") };
    let filtered = |mode| Case { settings: &["DISABLE_CATEGORIES=detail"], ..one_thread("ours", mode) };
    let budgeted = |case| Case { settings: &["OVERHEAD_BUDGET=2"], ..case };
    let mut rows = vec![
        per_region("Rust, one thread", rust, 1.1),
        per_region("Rust, every core recording", case("ours", "static", cores(), 5 * MILLION), 1.6),
        per_region("Rust, run-time name", one_thread("ours", "dynamic"), None),
        per_region("Rust, profile only", Case { settings: &["PROFILE=on"], ..rust }, None),
        per_region("Rust, under `omnitrace run`", one_thread("ours", "run"), 1.15),
        per_region("Rust, a region that passes a category filter", filtered("static"), None),
        per_region("Rust, a region that a category filter leaves out", filtered("left-out"), None),
        per_region("C through the shared library, run-time name", one_thread("native", "direct"), 1.2),
        per_region("C, `omnitrace_user_push_region`", one_thread("native", "user"), 1.2),
        per_region("C++ guard", one_thread("native", "guard"), 1.3),
        per_region("Fortran, blank-padded name", one_thread("fortran", "padded"), 1.8),
        per_region("Budget of 2%, a hot region in Rust", budgeted(rust), 0.25),
        per_region("Budget of 2%, a C++ guard", budgeted(one_thread("native", "guard")), None),
        per_region("Budget of 2%, C with a run-time name", budgeted(one_thread("native", "direct")), None),
        per_region("Budget of 2%, added to a real body", budgeted(body[0]), None),
        Row {
            unit: Unit::Plain("%"),
            ..per_region(
                "Budget of 2%, the error of a region's total",
                budgeted(case("ours", "uneven", 1, MILLION)),
                2.0,
            )
        },
        per_region("A real body alone", body[1], None),
        per_region("Added to that body", body[0], 1.5),
        Row {
            figure: |it| it[0].1.process_ms * 1e6 / it[0].0.total(),
            ..per_region("Whole process, 10 million regions, every file written", rust, 1.6)
        },
        Row {
            unit: Unit::Plain("times"),
            ..per_region(
                "A bundle of two, against its raw readings and a plain region",
                case("ours", "bundle", 1, 400_000),
                1.1,
            )
        },
        per_region("The `tracing` subscriber", case("ours", "subscriber", 1, 2 * MILLION), 4.0),
        ratio(
            "The `tracing` subscriber against tracing-chrome",
            case("ours", "subscriber", 1, 2 * MILLION),
            case("peer-chrome", "static", 1, MILLION / 2),
            0.2,
        ),
        per_region(
            "The `tracing` layer, with tracing's registry",
            case("ours", "tracing", 1, 2 * MILLION),
            None,
        ),
        ratio(
            "The same against tracing-chrome",
            case("ours", "tracing", 1, 2 * MILLION),
            case("peer-chrome", "static", 1, MILLION / 2),
            0.2,
        ),
        Row {
            unit: Unit::Plain("%"),
            ..per_region("Share of a core for the gauges and the keeper", case("ours", "idle", 1, 1), 0.5)
        },
        Row {
            cases: vec![hooked, one_thread("recursive", "bare")],
            figure: |it| it[0].1.ns - it[1].1.ns,
            ..per_region("A call under `-finstrument-functions`", hooked, 1.6)
        },
        ratio("The same against uftrace", hooked, case("hooked", "uftrace", 1, 2 * MILLION), 1.0),
        Row {
            name: "Added to an uncontended lock and its unlock, under `omnitrace run`",
            cases: ["run", "bare"].map(|mode| case("locks", mode, 1, 20 * MILLION)).into(),
            figure: |it| it[0].1.ns - it[1].1.ns,
            unit: Unit::Plain("ns"),
            target: Some(2.0),
        },
        Row {
            name: "Added by forwarding to another tool, beyond that tool's own calls",
            cases: vec![
                Case {
                    settings: &["TIMEMORY_COMPONENTS=caliper_marker"],
                    ..one_thread("forwarded", "through")
                },
                one_thread("forwarded", "beside"),
            ],
            figure: |it| it[0].1.ns - it[1].1.ns,
            unit: Unit::Floors,
            target: Some(1.0),
        },
        per_region("Dormant, Rust", case("ours", "dormant", 1, 200 * MILLION), 0.05),
        per_region("Dormant, C++ guard", case("native", "dormant", 1, 200 * MILLION), 0.08),
        Row {
            name: "Added to the start and exit of a program with one region",
            cases: vec![case("ours", "one", 1, 1), case("floor", "nothing", 1, 2)],
            figure: |it| it[0].1.process_ms - it[1].1.process_ms,
            unit: Unit::Plain("ms"),
            target: Some(10.0),
        },
        memory("Added peak memory, 2 threads, 5 million regions", 5 * MILLION, &[]),
        memory("Added peak memory, 2 threads, 50 million regions", 50 * MILLION, &[]),
        memory("Added peak memory, the same, profile only", 50 * MILLION, &["PROFILE=on"]),
        Row {
            name: "Perfetto file",
            cases: vec![rust],
            figure: |it| it[0].1.bytes / it[0].0.total(),
            unit: Unit::Plain("bytes"),
            target: Some(36.0),
        },
    ];
    rows.extend(sampling());
    rows.extend(mpi());
    rows.extend(async_calls());
    rows.extend(long_runs());
    rows.extend(many_threads().into_iter().filter(|row| row.cases[0].threads < cores()));
    rows
}

fn sampling() -> Vec<Row> {
    const USUAL: &[&str] = &["USE_SAMPLING=on"];
    const FAST: &[&str] = &["USE_SAMPLING=on", "SAMPLING_FREQ=1000"];
    let added = |name, plain| Row {
        cases: vec![Case { settings: USUAL, ..plain }, plain],
        figure: |it| it[0].1.ns - it[1].1.ns,
        ..per_region(name, plain, 0.1)
    };
    let steps = |mode| case("interrupted", mode, 1, 50_000);
    let run_time = |name, case, target| Row { target, ..ratio(name, case, steps("bare"), 0.0) };
    let mut rows = vec![
        added("Sampling: added to a region from Rust", case("ours", "run", 1, 10 * MILLION)),
        added("Sampling: added to a region from C", case("native", "user", 1, 10 * MILLION)),
        run_time(
            "Sampling: run time at the usual rate",
            Case { settings: USUAL, ..steps("run") },
            Some(1.02),
        ),
        run_time("Sampling: run time at 1,000 Hz", Case { settings: FAST, ..steps("run") }, Some(1.02)),
        run_time("Sampling: the same with `perf record --call-graph dwarf`", steps("perf"), None),
    ];
    let paranoia = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    match paranoia.trim().parse::<i32>() {
        Ok(..=1) => rows.push(run_time("Sampling: the same with samply", steps("samply"), None)),
        _ => eprintln!("samply is left out: it refuses to run unless perf_event_paranoid is 1 or less"),
    }
    rows
}

fn mpi() -> Vec<Row> {
    let added = |name, program, ranks| Row {
        name,
        cases: ["run", "bare"].map(|mode| case(program, mode, ranks, 600_000)).into(),
        figure: |it| it[0].1.ns - it[1].1.ns,
        unit: Unit::Plain("ns"),
        target: Some(100.0),
    };
    let lammps = |name, mode, target| Row {
        unit: Unit::Plain("times"),
        ..per_region(name, case("lmp", mode, 2, 2000), target)
    };
    vec![
        added("MPI: added to `MPI_Irecv`, `MPI_Isend` or `MPI_Waitall`, 1 rank", "mpi-requests", 1),
        added("MPI: added to `MPI_Send` or `MPI_Recv`, 2 ranks", "mpi-exchange", 2),
        added("MPI: added to `MPI_Allreduce`, 2 ranks", "mpi-reduction", 2),
        added("MPI: added to an `MPI_Iprobe` that finds nothing", "mpi-polling", 1),
        lammps("MPI: run time of LAMMPS on 2 ranks", "run", Some(1.02)),
        lammps("MPI: the same for LAMMPS unrecorded, which shows the method's error", "bare", None),
    ]
}

const PROFILE_ONLY: &[&str] = &["PROFILE=on"];

fn async_calls() -> Vec<Row> {
    let calls = |program, mode| case(program, mode, 1, MILLION);
    let against = |name, peer, mode, target| ratio(name, calls("ours", mode), calls(peer, mode), target);
    vec![
        per_region("Async: a call that is ready at once", calls("ours", "ready"), None),
        against("Async: the same against tracing with its registry", "peer-registry", "ready", 0.25),
        against("Async: the same against fastrace", "peer-fastrace", "ready", 0.8),
        per_region("Async: a call that is woken once", calls("ours", "yields"), None),
        against("Async: that against tracing with its registry", "peer-registry", "yields", 0.25),
        against("Async: that against fastrace", "peer-fastrace", "yields", 0.8),
    ]
}

fn long_runs() -> Vec<Row> {
    let long = case("ours", "static", 1, 100 * MILLION);
    let crowd = case("ours", "crowd", cores().max(2) - 1, 8 * MILLION);
    let plain = |name, case, figure, unit, target| Row {
        name,
        cases: vec![case],
        figure,
        unit: Unit::Plain(unit),
        target,
    };
    let tail = |it: &[(Case, Sample)]| it[0].1.more[2] / it[0].1.more[1];
    vec![
        per_region(
            "Long: 2 threads, profile only",
            Case { settings: PROFILE_ONLY, ..case("ours", "static", 2, 50 * MILLION) },
            1.5,
        ),
        per_region("Long: one thread, 100 million regions", long, None),
        plain(
            "Long: its start and exit",
            long,
            |it| it[0].1.process_ms - it[0].1.ns * it[0].0.total() / 1e6,
            "ms",
            Some(300.0),
        ),
        plain("Long: its journal and trace", long, |it| it[0].1.bytes / 1e9, "GB", None),
        memory("Long: added peak memory, 2 threads, 100 million regions", 100 * MILLION, &[]),
        memory("Long: added peak memory, 2 threads, 1,000 million regions", 1000 * MILLION, &[]),
        plain(
            "Long: 99.99th percentile of a call, against the bare one",
            Case { regions: 3 * MILLION, ..crowd },
            tail,
            "times",
            Some(1.2),
        ),
        plain(
            "Long: the same past a limit of 20 MB",
            Case { settings: &["PERFETTO_BUFFER_SIZE_KB=20000"], ..crowd },
            tail,
            "times",
            Some(1.2),
        ),
        plain(
            "Long: compressed Perfetto file",
            case("ours", "gzip", 1, 2 * MILLION),
            |it| it[0].1.bytes / it[0].0.total(),
            "bytes",
            Some(8.0),
        ),
    ]
}

/// Each is left out on a machine that has no core to spare beside its threads.
fn many_threads() -> Vec<Row> {
    let burst = |program, threads| case(program, "static", threads, 2 * MILLION);
    let long = case("ours", "static", 15, 60 * MILLION);
    vec![
        per_region("Many: 8 threads, a short burst", burst("ours", 8), 1.15),
        per_region("Many: the same with Tracy", burst("peer-tracy", 8), None),
        per_region("Many: 15 threads, a short burst", burst("ours", 15), 1.5),
        per_region("Many: the same with Tracy", burst("peer-tracy", 15), None),
        per_region("Many: 15 threads of 60 million regions each", long, 1.8),
        per_region("Many: the same, profile only", Case { settings: PROFILE_ONLY, ..long }, 1.5),
        Row {
            cases: vec![long, case("floor", "nothing", 15, 2)],
            target: Some(32.0 + 15.0),
            ..memory("Many: added peak memory of those 15 threads", 0, &[])
        },
    ]
}

/// Each contender's name, its program, and how many regions keep its run short.
pub const PEERS: [(&str, &str, u64); 6] = [
    ("omnitrace", "ours", 2 * MILLION),
    ("tracy-client, no consumer", "peer-tracy", 2 * MILLION),
    ("measureme, raw file", "peer-measureme", 2 * MILLION),
    ("fastrace, no file", "peer-fastrace", 2 * MILLION),
    ("Perfetto SDK, Rust binding", "peer-perfetto", 2 * MILLION),
    ("tracing-chrome", "peer-chrome", MILLION / 2),
];
