//! Where a process stands that has not finished its recording: its open regions and its pending futures.

use omnitrace_journal::Status;
use omnitrace_journal::replay::{Thread, Unfinished};

use crate::latency::fields;
use crate::units::duration;
use crate::{Escaped, Report};

/// A path shows this many of its innermost regions.
const INNERMOST: usize = 24;
/// So many paths with pending futures are listed.
const MOST_PENDING: usize = 20;

impl Report {
    /// A line for each thread, and for each path of futures with the oldest first. There are none for a finished session.
    pub fn open_regions(&self) -> Vec<String> {
        let replay = &self.replay;
        if replay.status == Status::Finished {
            return Vec::new();
        }
        let open = |(thread, stack): &(Thread, Vec<u32>)| {
            format!("open on thread {} ({}): {}", thread.number, Escaped(&thread.name), self.path(stack))
        };
        let pending = |it: &Unfinished| {
            let (age, path) =
                (duration(replay.end_ns.saturating_sub(it.begin_ns) as f64), self.path(&it.path));
            let fields = Some(fields(&it.fields, &replay.names)).filter(|it| !it.is_empty());
            let fields = fields.map(|it| format!(" ({it})")).unwrap_or_default();
            let others = if it.count > 1 { format!(", the oldest of {}", it.count) } else { String::new() };
            format!("pending for {age}: {path}{fields}{others}")
        };
        let more = replay.unfinished.len().saturating_sub(MOST_PENDING);
        let lines =
            replay.open.iter().map(open).chain(replay.unfinished.iter().take(MOST_PENDING).map(pending));
        lines.chain((more > 0).then(|| format!("pending for less time: {more} more paths"))).collect()
    }

    fn path(&self, ids: &[u32]) -> String {
        let inner = &ids[ids.len().saturating_sub(INNERMOST)..];
        let names = Vec::from_iter(inner.iter().map(|&id| Escaped(&self.replay.names.get(id).text).cut(80)));
        format!("{}{}", if inner.len() < ids.len() { "... > " } else { "" }, names.join(" > "))
    }
}
