//! When recording turns on and off.

use std::iter::Peekable;
use std::time::{Duration, Instant};

use omnitrace_settings::Settings;

pub struct Windows {
    start: Instant,
    switches: Peekable<Box<dyn Iterator<Item = Duration> + Send>>,
    pub open: bool,
}

impl Windows {
    pub fn new(settings: &Settings) -> Self {
        let switches: Box<dyn Iterator<Item = _> + Send> = Box::new(settings.switch_times());
        let mut windows = Self { start: Instant::now(), switches: switches.peekable(), open: false };
        windows.advance();
        windows
    }

    /// Passes the switches that are due, and returns the time until the next. Windows too short to keep up
    /// with are passed in turns, so that the rings are still served.
    pub(super) fn advance(&mut self) -> Duration {
        let now = self.start.elapsed();
        for _ in 0..1000 {
            if self.switches.next_if(|&time| time <= now).is_none() {
                break;
            }
            self.open = !self.open;
        }
        self.switches.peek().map_or(Duration::MAX, |time| time.saturating_sub(now))
    }
}
