//! Times that are added up and counted.

/// How much there was of something, and how often.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    /// Its time.
    pub ns: u64,
    /// How many.
    pub count: u64,
}

impl Sum {
    pub(crate) fn add(&mut self, ns: u64) {
        self.merge(Self { ns, count: 1 });
    }

    pub(crate) fn merge(&mut self, more: Self) {
        *self = Self { ns: self.ns.saturating_add(more.ns), count: self.count + more.count };
    }
}
