//! Fills the run-time bundle from the settings.

use omnitrace_settings::{Settings, nearest};

use crate::component::event_name::Encoding;
use crate::component::selection::{self, Word};
use crate::component::{Component, Tag, WallClock, named_event};
use crate::source::SOURCES;
use crate::wire::Offer;
use omnitrace_recorder::abi::AnyComponent;
use omnitrace_recorder::measuring::Member;
use omnitrace_recorder::names;

/// The components that the settings' words select, and the words that select none.
#[derive(Default)]
pub struct Choice {
    pub bundle: Vec<Member>,
    /// Each with the label that it may be a slip for.
    unknown: Vec<(String, Option<String>)>,
    /// About words that select something else than they seem to, or what does not work.
    remarks: Vec<String>,
    labels: Vec<String>,
}

/// The program's `offers` go before built-in components of the same label.
pub fn choose(settings: &Settings, offers: &[Offer]) -> Choice {
    let mut choice = Choice::default();
    let mut words = selection::words(settings);
    words.retain(|word| word.is_event || word.text != WallClock::LABEL);
    if words.is_empty() {
        return choice;
    }
    let all: Vec<_> = offers
        .iter()
        .cloned()
        .chain(SOURCES.iter().flat_map(|source| source.components()).map(|it| it.as_offer()))
        .collect();
    let is_counter = |offer: &&Offer| offer.tags.iter().any(|tag| tag == Tag::Papi.path());
    for Word { text, is_event, event } in words {
        let selected = Vec::from_iter(all.iter().filter(|it| selection::selects(&text, &it.label, &it.tags)));
        match event {
            // A generic event may have a component already.
            Some(event)
                if matches!(event.encoding, Encoding::Terms { .. }) || !selected.iter().any(is_counter) =>
            {
                let is_taken = all.iter().any(|it| it.label == text);
                let offer = if is_taken {
                    Err("a component has that name".into())
                } else {
                    named_event::offer(&event)
                };
                match offer {
                    Ok(offer) => choice.take(&offer),
                    Err(reason) => choice.remarks.push(format!("{text} is not measured: {reason}")),
                }
            }
            _ if selected.is_empty() => {
                let nearest = nearest(&text, all.iter().map(|it| &*it.label)).map(Into::into);
                choice.unknown.push((text, nearest));
            }
            _ => {
                if is_event && !selected.iter().all(is_counter) {
                    choice.remarks.push(format!(
                        "{text} is no perf event, and is taken as if OMNITRACE_TIMEMORY_COMPONENTS named it"
                    ));
                }
                selected.into_iter().for_each(|offer| choice.take(offer));
            }
        }
    }
    choice
}

impl Choice {
    #[allow(unsafe_code)]
    fn take(&mut self, offer: &Offer) {
        let is_new = offer.label != WallClock::LABEL && !self.labels.contains(&offer.label);
        if let Some(name) = names::define(&offer.definition).filter(|_| is_new) {
            self.labels.push(offer.label.clone());
            // SAFETY: only `Entry::as_offer` and `named_event` make offers, and their libraries stay loaded.
            let component = unsafe { AnyComponent::from_addresses(offer.addresses) };
            self.bundle.push(Member { metric: name.id, component });
        }
    }

    /// The program may yet register a component, so until `at_end` only likely slips are named.
    pub fn complaints(&self, at_end: bool) -> Vec<String> {
        let complaint = |(word, nearest): &(String, Option<String>)| {
            let hint = nearest
                .as_ref()
                .map_or("`omnitrace avail -C` lists them".into(), |it| format!("did you mean {it}?"));
            (at_end || nearest.is_some())
                .then(|| format!("no component, tag or counter is called {word:?}: {hint}"))
        };
        self.unknown.iter().filter_map(complaint).chain(self.remarks.iter().cloned()).collect()
    }
}
