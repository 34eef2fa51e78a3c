//! The component for a perf event that only the settings name, and which so has no type.

#![allow(unsafe_code)]

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{Merge, Name};
use omnitrace_recorder::abi::{Slice, Start, State, Stop};
use omnitrace_recorder::chain::Chain;

use super::event_name::{Encoding, EventName};
use super::perf::{self, Event};
use super::{Tag, pmu};
use crate::link;
use crate::wire::Offer;

/// How the kernel knows it.
pub fn event(name: &EventName) -> Result<Event, String> {
    static NAMES: Chain<EventName> = Chain::new();
    let name = NAMES.find_or_add(|it| it == name, |_| name.clone());
    let (kind, configs) = match &name.encoding {
        Encoding::Known(kind, config) => (*kind, [*config, 0, 0]),
        Encoding::Terms { pmu, terms } => pmu::encode(pmu::DEVICES.as_ref(), pmu, terms)?,
    };
    Ok(Event(&name.label, kind, configs))
}

/// Offers it to the run-time bundle, or says why it cannot be counted.
pub fn offer(name: &EventName) -> Result<Offer, String> {
    static EVENTS: Chain<Event> = Chain::new();
    let event @ Event(_, kind, configs) = event(name)?;
    perf::availability(event)?;
    let event = EVENTS.find_or_add(|it| *it == event, |_| event);
    let description = format!("The perf event of type {kind} with config {:#x}.", configs[0]);
    let unit = if event.is_clock() { "ns" } else { "" };
    let definition = Name::of_quantity(event.0, event.0, &description, unit, Merge::Sum);
    let (start, stop): (Start, Stop) = (start, stop);
    Ok(Offer {
        label: name.label.clone(),
        tags: vec![Tag::Papi.path().into()],
        definition: codec::to_bytes(&definition),
        addresses: [std::ptr::from_ref(event).expose_provenance(), start as usize, stop as usize],
    })
}

/// `context` is the address of one of the events above, which are never freed.
unsafe fn read(context: usize) -> Option<u64> {
    // SAFETY: the caller vouches for that.
    let event = unsafe { *std::ptr::with_exposed_provenance::<Event>(context) };
    link::protect_host(|| perf::read(event))?
}

unsafe extern "C" fn start(context: usize, state: &mut State, _: Slice<u8>) -> bool {
    // SAFETY: the context is the offer's.
    unsafe { read(context) }.map(|count| state.write([context as u64, count, 0, 0])).is_some()
}

unsafe extern "C" fn stop(state: &mut State) -> f64 {
    // SAFETY: the caller passes a state that `start` filled.
    unsafe {
        let [context, first, ..] = state.assume_init();
        read(context as usize).map_or(f64::NAN, |last| last.wrapping_sub(first) as i64 as f64)
    }
}
