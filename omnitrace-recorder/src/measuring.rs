//! What a thread's open regions measure: the run-time bundle, and the values of data trackers.

use omnitrace_journal::format::attachment::{Attachments, Value};

use crate::abi::{AnyComponent, RunningComponent};
use crate::os::Protection;

/// A member of the run-time bundle.
#[derive(Clone, Copy)]
pub struct Member {
    pub metric: u32,
    pub component: AnyComponent,
}

/// Both lists are in the order of depth, which counts the regions around the one meant.
pub struct Measuring {
    running: Vec<((usize, u32), RunningComponent)>,
    stored: Vec<(usize, u32, f64)>,
    protection: Option<Protection>,
}

impl Measuring {
    pub const fn new() -> Self {
        Self { running: Vec::new(), stored: Vec::new(), protection: None }
    }

    #[inline(always)]
    pub fn protection(&mut self) -> Protection {
        *self.protection.get_or_insert_with(Protection::of_thread)
    }

    #[inline(always)]
    pub fn start(&mut self, depth: usize, bundle: &[Member], region: &[u8]) {
        for &member in bundle {
            member.component.start(region, (depth, member.metric), &mut self.running);
        }
    }

    pub fn store(&mut self, depth: usize, metric: u32, value: f64) {
        match self.stored.iter_mut().rev().take_while(|it| it.0 == depth).find(|it| it.1 == metric) {
            Some(sum) => sum.2 += value,
            None => self.stored.push((depth, metric, value)),
        }
    }

    /// Stops the components of the region at `depth`, up to one that has a value. One that forwards the region has none.
    #[inline(always)]
    pub fn next_value(&mut self, depth: usize) -> Option<(u32, f64)> {
        loop {
            let (_, metric) = self.running.last().map(|it| it.0).filter(|it| it.0 >= depth)?;
            if let Some(value) = RunningComponent::stop_last(&mut self.running) {
                return Some((metric, value));
            }
        }
    }

    #[inline(always)]
    pub fn has_stored(&self) -> bool {
        !self.stored.is_empty()
    }

    /// Adds the stored values of the region at `depth`. Returns whether it has handed any on to the `outer` one.
    pub fn hand_on(&mut self, depth: usize, outer: Option<usize>, values: &mut Attachments) -> bool {
        let own: smallvec::SmallVec<[_; 4]> =
            std::iter::from_fn(|| self.stored.pop_if(|it| it.0 >= depth)).collect();
        for &(_, metric, value) in &own {
            values.push(metric, Value::Metric(value));
            outer.into_iter().for_each(|outer| self.store(outer, metric, value));
        }
        !own.is_empty()
    }
}
