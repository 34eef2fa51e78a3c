//! Fills the run-time bundle from the settings.

use omnitrace_settings::{Settings, nearest};

use crate::component::{Component, WallClock, selection};
use crate::source::SOURCES;
use crate::wire::Offer;
use omnitrace_recorder::abi::AnyComponent;
use omnitrace_recorder::measuring::Member;
use omnitrace_recorder::names;

/// The components that the settings' words select, and the words that select none.
pub struct Choice {
    pub bundle: Vec<Member>,
    /// Each with the label that it may be a slip for.
    pub unknown: Vec<(String, Option<String>)>,
}

/// The program's `offers` go before built-in components of the same label.
#[allow(unsafe_code)]
pub fn choose(settings: &Settings, offers: &[Offer]) -> Choice {
    let mut choice = Choice { bundle: Vec::new(), unknown: Vec::new() };
    let mut words = selection::words(settings);
    words.retain(|word| word != WallClock::LABEL);
    if words.is_empty() {
        return choice;
    }
    let all: Vec<_> = offers
        .iter()
        .cloned()
        .chain(SOURCES.iter().flat_map(|source| source.components()).map(|it| it.as_offer()))
        .collect();
    let mut taken = vec![WallClock::LABEL];
    for word in words {
        let mut selected = all.iter().filter(|it| selection::selects(&word, &it.label, &it.tags)).peekable();
        if selected.peek().is_none() {
            choice
                .unknown
                .push((word.clone(), nearest(&word, all.iter().map(|it| &*it.label)).map(Into::into)));
        }
        for offer in selected {
            if let Some(name) = names::define(&offer.definition).filter(|_| !taken.contains(&&*offer.label)) {
                taken.push(&offer.label);
                // SAFETY: only `Entry::as_offer` makes offers, and its library stays loaded.
                let component = unsafe { AnyComponent::from_addresses(offer.addresses) };
                choice.bundle.push(Member { metric: name.id, component });
            }
        }
    }
    choice
}

impl Choice {
    /// The program may yet register a component, so until `at_end` only likely slips are named.
    pub fn complaints(&self, at_end: bool) -> Vec<String> {
        let complaint = |(word, nearest): &(String, Option<String>)| {
            let hint = nearest
                .as_ref()
                .map_or("`omnitrace avail -C` lists them".into(), |it| format!("did you mean {it}?"));
            (at_end || nearest.is_some())
                .then(|| format!("no component, tag or counter is called {word:?}: {hint}"))
        };
        self.unknown.iter().filter_map(complaint).collect()
    }
}
