//! Sessions, their errors, and what they leave.

use std::path::{Path, PathBuf};
use std::time::Duration;

use omnitrace::{Builder, CallTree, Error, Node, Run, Session};

pub fn kind(error: Error) -> &'static str {
    assert!(!error.to_string().is_empty());
    match error {
        Error::SessionRunning => "session running",
        Error::Setting(message) => ["setting", "setting, unexplained"][usize::from(message.is_empty())],
        Error::Output(message) => ["output", "output, unexplained"][usize::from(message.is_empty())],
        _ => "another",
    }
}

pub fn refusals() {
    let outcome = |builder: Builder| builder.start().map(drop).map_err(kind);
    println!("an unknown key: {:?}", outcome(Session::builder().set("NO_SUCH_KEY", 1)));
    println!("a bad value: {:?}", outcome(Session::builder().set("OMNITRACE_MAX_DEPTH", "deep")));
    println!("a bad folder: {:?}", outcome(Session::builder().output_path(Path::new("/dev/null/below"))));
}

pub fn start() -> Session {
    let builder = Session::builder().output_path("out/built").time_output(false).trace(true).profile(true);
    builder.set("TIMEMORY_COMPONENTS", "wall_clock,registered,chosen").start().unwrap()
}

pub fn print(run: &Run) {
    let (folder, files): (Option<&Path>, &[PathBuf]) = (run.folder(), run.files());
    println!("folder: {:?}", folder.and_then(Path::file_name));
    for name in ["perfetto-trace.proto", "wall_clock.txt", "wall_clock.json", "metadata.json", "queries.json"]
    {
        println!("{name}: {}", files.iter().any(|file| file.ends_with(name)));
    }

    let tree: &CallTree = run.call_tree();
    let describe = |node: &Node| {
        let (inclusive, own): (Duration, Duration) = (node.inclusive_time(), node.self_time());
        let (name, depth, count): (&str, usize, u64) = (node.name(), node.depth(), node.count());
        assert!(own <= inclusive);
        format!("{name} at depth {depth}: {count}")
    };
    let mut nodes = Vec::from_iter(tree.nodes().iter().map(describe));
    nodes.sort();
    println!("{}", nodes.join("\n"));
    println!("found: {:?}", tree.find(&["constant", "from a const"]).map(describe));
    println!("not found: {:?}", tree.find(&["from a const"]).map(describe));
}
