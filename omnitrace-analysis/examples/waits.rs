//! Prints the waits of a run, one a line, with tabs between: the process, the thread, for what, the call, the object, the
//! begin and the end; who ended it and when, or `-` twice; and where a lock was held.

use omnitrace_analysis::Runs;
use omnitrace_analysis::stream::{Actor, Cause, Kind, Stream, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: waits DIR")?;
    let run = Runs::find(folder.as_ref())?.newest;
    let stream = Stream::of(&run, |kind| matches!(kind, Kind::Wait(_)))?;
    for event in stream.events()? {
        let event = event?;
        let Kind::Wait(wait) = event.kind else { continue };
        let process = &run.processes[event.process as usize];
        let own_clock = |ns: u64| ns.wrapping_sub(process.shift_ns);
        let cause = match wait.cause {
            Some(Cause { ns, by: Actor::Thread(by) }) => format!("{}\t{}", by.thread, own_clock(ns)),
            _ => "-\t-".into(),
        };
        let holder = if let Some((_, Value::Text(text))) = event.fields.first() { text } else { "" };
        let (call, begin_ns, end_ns) =
            (&stream.names[event.name].text, own_clock(event.ns), own_clock(event.end_ns()));
        let who = format!("{}\t{}", process.header().pid, wait.thread);
        println!(
            "{who}\t{:?}\t{call}\t{}\t{begin_ns}\t{end_ns}\t{cause}\t{holder}",
            wait.awaited, wait.object
        );
    }
    Ok(())
}
