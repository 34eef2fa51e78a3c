//! A bundle without a region.

use std::fmt;
use std::marker::PhantomData;

use super::bundle::{Bundle, Member};
use super::{Component, selection};

/// Runs a [`Bundle`] on its own. It needs no session, and records nothing.
///
/// It stays on its thread, as most components measure one.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// use omnitrace::component::{Stopwatch, ThreadCpuClock, WallClock};
///
/// let stopwatch = Stopwatch::<(WallClock, ThreadCpuClock)>::start();
/// std::thread::sleep(std::time::Duration::from_millis(2));
/// assert!(stopwatch.stop().get::<WallClock>() >= Some(2e6));
/// ```
pub struct Stopwatch<B: Bundle> {
    members: Vec<Member>,
    running: Option<B::Running>,
    thread: PhantomData<*const ()>,
}

impl<B: Bundle> Stopwatch<B> {
    /// Starts the components. Optional ones run if the environment or a config file selects them.
    pub fn start() -> Self {
        let mut members = Vec::new();
        B::list(&mut members);
        if members.iter().any(|member| member.optional) {
            let words = selection::words(&crate::environment::settings());
            for Member { entry, optional } in &mut members {
                *optional &=
                    !words.iter().any(|word| selection::selects(&word.text, entry.label, &entry.tags()));
            }
        }
        let mut stopwatch = Self { members, running: None, thread: PhantomData };
        stopwatch.restart();
        stopwatch
    }

    /// Gives the values since the start or the last lap, and starts again.
    pub fn lap(&mut self) -> Readings {
        let readings = self.read();
        self.restart();
        readings
    }

    /// Gives the values since the start or the last lap.
    pub fn stop(mut self) -> Readings {
        self.read()
    }

    fn restart(&mut self) {
        self.running = Some(B::start(&self.members, "", &|member| !member.optional));
    }

    fn read(&mut self) -> Readings {
        let mut values = smallvec::SmallVec::new();
        if let Some(running) = self.running.take() {
            B::stop(running, &self.members, &mut |entry, value| {
                values.push((entry.label, value, entry.unit))
            });
        }
        values.reverse();
        Readings(values)
    }
}

/// The values of a [`Stopwatch`], each in its component's unit.
#[derive(Clone, Debug)]
pub struct Readings(smallvec::SmallVec<[(&'static str, f64, &'static str); 12]>);

impl Readings {
    /// A member's value, unless it did not run.
    pub fn get<C: Component>(&self) -> Option<f64> {
        self.0.iter().find(|reading| reading.0 == C::LABEL).map(|reading| reading.1)
    }
}

impl fmt::Display for Readings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each =
            self.0.iter().map(|(label, value, unit)| format!("{label} {value} {unit}").trim_end().to_owned());
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}
