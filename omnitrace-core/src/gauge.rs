//! Gauges: values that one background thread reads as time goes by.
//!
//! They are read `OMNITRACE_PROCESS_SAMPLING_FREQ` times a second, and at the start and the end of a session.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use omnitrace_journal::format::name::{Merge, Name, USER};
use omnitrace_journal::format::record::Kind;

use omnitrace_recorder::chain::Chain;

use crate::link::{self, Handle};
use crate::wire::Request;

/// Something to read from time to time.
///
/// Each of its tracks is a counter in the trace, and a row of the profile `<LABEL>-<id>.txt` and `.json`.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// use omnitrace::gauge::{Gauge, Tracks};
/// use std::sync::Arc;
///
/// struct Holders(Arc<str>);
///
/// impl Gauge for Holders {
///     const LABEL: &'static str = "holders";
///
///     fn read(&mut self, tracks: &mut Tracks) {
///         tracks.set("Holders of the text", Arc::strong_count(&self.0) as f64);
///     }
/// }
///
/// omnitrace::gauge::register(Holders("shared".into()));
/// ```
pub trait Gauge: Send + 'static {
    /// Its name in the files' names.
    const LABEL: &'static str;
    /// One line for people.
    const DESCRIPTION: &'static str = "";
    /// The unit of its values. Reports convert `ns` and `B` to the units that the user chose.
    const UNIT: &'static str = "";
    /// Its category in filters.
    const CATEGORY: &'static str = "process_sampling";

    /// Sets its tracks. The other gauges wait meanwhile. After a panic it is not read again.
    fn read(&mut self, tracks: &mut Tracks);
}

/// The tracks of one [`Gauge`].
#[derive(Debug)]
pub struct Tracks {
    /// The gauge's label, description, unit and category.
    about: [&'static str; 4],
    names: HashMap<String, Handle>,
}

impl Tracks {
    pub(crate) fn new(about: [&'static str; 4]) -> Self {
        Self { about, names: HashMap::new() }
    }

    /// Gives the track of this name its present value.
    pub fn set(&mut self, track: &str, value: f64) {
        let [label, description, unit, category] = self.about;
        let name = self.names.get(track).copied().or_else(|| {
            let category = link::intern(USER, category.as_bytes())?.id();
            let name = Name { category, ..Name::of_quantity(track, label, description, unit, Merge::Mean) };
            link::define(|| Some(name)).inspect(|&name| _ = self.names.insert(track.into(), name))
        });
        if let Some(name) = name {
            link::event(Kind::COUNTER, name, &[value.to_bits()]);
        }
    }
}

/// A gauge with its tracks, and without its type.
pub(crate) type Reader = Box<dyn FnMut() + Send>;

pub(crate) fn reader<G: Gauge>(mut gauge: G) -> Reader {
    let mut tracks = Tracks::new([G::LABEL, G::DESCRIPTION, G::UNIT, G::CATEGORY]);
    Box::new(move || gauge.read(&mut tracks))
}

/// Adds a gauge to the running session, and to every later one.
pub fn register<G: Gauge>(gauge: G) {
    static GAUGES: Chain<(usize, Mutex<Option<Reader>>)> = Chain::new();
    static COUNT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    extern "C" fn read(number: usize) {
        // The lock stays held in a child that was forked during a reading, and is poisoned by a panic.
        let gauge = GAUGES.iter().find(|gauge| gauge.0 == number);
        link::protect_host(|| gauge?.1.try_lock().ok()?.as_mut().map(|read| read()));
    }
    let number = COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    let place = &GAUGES.find_or_add(|gauge| gauge.0 == number, |_| (number, Mutex::new(None))).1;
    *place.lock().unwrap_or_else(PoisonError::into_inner) = Some(reader(gauge));
    link::stay_loaded();
    link::request(&Request::AddGauge([read as extern "C" fn(usize) as usize, number]));
}
