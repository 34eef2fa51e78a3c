//! What a thread's regions measure besides time: the run-time bundle, and the values of data trackers.

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;

use super::Thread;
use crate::abi::Token;
use crate::measuring::Member;
use crate::names::Name;
use crate::stack::flag;
use crate::tallies;

impl Thread {
    pub fn bundle(&self) -> &[Member] {
        self.current.as_ref().map_or(&[], |current| &current.policy.bundle)
    }

    /// Adds to a metric of the innermost region.
    pub fn store(&mut self, metric: u32, value: f64) {
        self.record_counted();
        match self.stack.innermost_recorded() {
            _ if self.is_paused() => {}
            Some(depth) => {
                self.measuring.store(depth, metric, value);
                self.stack.flag(depth, flag::MEASURED);
            }
            None => tallies::count(Tally::STRAY_VALUES),
        }
    }

    /// The quick form while there is a bundle.
    #[inline(always)]
    pub fn begin_measured_quickly(&mut self, name: &'static Name) -> Option<Token> {
        let token = self.begin_quickly(name)?;
        self.start_bundle(name);
        Some(token)
    }

    /// The same for an end.
    #[inline(always)]
    pub fn end_measured_quickly(&mut self, token: Token) -> Option<()> {
        self.stack.pop_measured(token).map(|()| self.end_measured(&[]))
    }

    /// For the innermost region, which has just begun.
    #[inline(always)]
    pub(super) fn start_bundle(&mut self, name: &Name) {
        if let Some(bundle @ [_, ..]) = self.current.as_ref().map(|it| &it.policy.bundle[..]) {
            let depth = self.stack.measure_innermost();
            self.measuring.protection().run(|| self.measuring.start(depth, bundle, name.text()));
        }
    }

    /// For a region that has left the stack.
    #[inline(always)]
    pub(super) fn end_measured(&mut self, attachments: &[u64]) {
        let depth = self.stack.depth();
        self.measuring.protection().run(|| {
            let first = self.measuring.next_value(depth);
            let is_bare = first.is_none() && attachments.is_empty() && !self.measuring.has_stored();
            if !is_bare || !self.append_end_quickly() {
                self.end_with_values(first, attachments);
            }
        });
    }

    #[inline(never)]
    fn end_with_values(&mut self, first: Option<(u32, f64)>, attachments: &[u64]) {
        let (mut values, depth) = (Attachments::default(), self.stack.depth());
        for (metric, value) in
            first.into_iter().chain(std::iter::from_fn(|| self.measuring.next_value(depth)))
        {
            values.push(metric, Value::Metric(value));
        }
        let outer = self.stack.innermost_recorded();
        if self.measuring.has_stored() && self.measuring.hand_on(depth, outer, &mut values) {
            outer.inspect(|&outer| self.stack.flag(outer, flag::MEASURED));
        }
        values.extend(attachments);
        self.append(Kind::END, 0, values.words());
    }
}
