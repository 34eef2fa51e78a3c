//! The thread that flushes CUPTI as the run goes.
//!
//! A flush needs a lock that the driver holds for as long as a launch waits for room in its queue, or a copy to pageable
//! memory for the work before it. That may be for good, and the gauges and the sampler must not wait with it.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use omnitrace_recorder::os::Worker;

use super::cupti;
use crate::source::interface::PATIENCE;

/// A job that is killed during such a wait loses the work that has ended since the last flush before it.
pub const PERIOD: Duration = Duration::from_millis(100);

/// The thread, and what ends it by being dropped.
#[derive(Default)]
pub struct Flusher(Option<(Worker, Sender<()>)>);

impl Flusher {
    pub fn has_started(&self) -> bool {
        self.0.is_some()
    }

    /// Starts the thread once CUDA is traced. While there is none to be had, flushes by itself.
    pub fn turn(&mut self) {
        if self.0.is_some() || !cupti::is_attached() {
            return;
        }
        let (sender, ended) = channel();
        let work = move || {
            loop {
                cupti::flush(false);
                if Worker::resting(|| ended.recv_timeout(PERIOD)) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        };
        self.0 = Worker::spawn(c"omnitrace-gpu", work).map(|worker| (worker, sender)).ok();
        if self.0.is_none() {
            cupti::flush(false);
        }
    }

    /// Work that is not done is given up, and counted.
    pub fn finish(&mut self) {
        if let Some((worker, sender)) = self.0.take() {
            drop(sender);
            worker.join_within(PATIENCE).ok();
        }
        cupti::flush(true);
    }
}
