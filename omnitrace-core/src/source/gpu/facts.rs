//! What the tracers learn for the metadata.

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os::maps;

use crate::link;

static FACTS: Chain<(String, String)> = Chain::new();

pub fn note(key: impl AsRef<str>, value: String) {
    FACTS.find_or_add(|fact| fact.0 == key.as_ref(), |_| (key.as_ref().into(), value.clone()));
}

/// Notes the version in a loaded library's file name. Asking the library would start it, or reenter it.
pub fn note_version(key: &'static str, stem: &str) {
    if let Some(version) = maps::of("self").iter().find_map(|mapped| mapped.file_name().strip_prefix(stem)) {
        note(key, version.into());
    }
}

/// Records those after the first `known`, and returns how many there are.
pub fn record(known: usize) -> usize {
    let mut count = known;
    for fact in FACTS.iter().skip(known) {
        link::intern(USER, b"user").map(|name| link::event(Kind::FACT, name, &codec::to_words(fact)));
        count += 1;
    }
    count
}
