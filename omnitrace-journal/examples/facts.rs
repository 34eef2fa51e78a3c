//! Prints the regions of a journal as they end: the category, the name, the begin and the end, and then each whole
//! number and each fact that is attached to the end. Tabs stand between them.

use omnitrace_journal::Journal;
use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::fact::Fact;
use omnitrace_journal::replay::{Ending, Event, Timeline};
use rustc_hash::FxHashMap;

#[derive(Default)]
struct Printer {
    ring: u32,
    begins: FxHashMap<u32, Vec<u64>>,
}

impl Timeline for Printer {
    fn select(&mut self, ring: u32) {
        self.ring = ring;
    }

    fn begin(&mut self, event: Event<'_>) {
        self.begins.entry(self.ring).or_default().push(event.ns);
    }

    fn end(&mut self, Event { ns, name, attachments, names }: Event<'_>, _: Ending) {
        let begin_ns = self.begins.get_mut(&self.ring).and_then(Vec::pop).unwrap_or(ns);
        let name = names.get(name);
        let details = attachment::decode(attachments).filter_map(|(key, value)| match value {
            Value::Uint(number) => Some(format!("\t{}={number}", names.get(key).text)),
            Value::Fact(words) => Fact::from_words(words).map(|fact| format!("\t{fact:?}")),
            _ => None,
        });
        println!(
            "{}\t{}\t{begin_ns}\t{ns}{}",
            names.get(name.category).text,
            name.text,
            String::from_iter(details)
        );
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: facts JOURNAL")?;
    let replay = Journal::open(folder.as_ref())?.replay(&mut Printer::default());
    replay.damage.map_or(Ok(()), |damage| Err(damage.into()))
}
