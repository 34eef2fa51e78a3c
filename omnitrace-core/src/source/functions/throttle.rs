//! Now and then a call is timed, and a function that proves short and frequent is recorded no more.

use omnitrace_recorder::function_table::Function;
use omnitrace_recorder::os;
use omnitrace_settings::Settings;

/// One call in this many is timed. It is prime, so that no rhythm of the program matches it.
const TIMED_EVERY: u32 = 1021;

#[derive(Clone, Copy)]
pub struct Throttle {
    /// 0 turns it off.
    calls: u64,
    short_ns: u64,
}

/// A function that a thread meets for the first time. Without a name it is not recorded.
pub fn first_seen<N>(address: usize, name: Option<N>) -> Function<N> {
    let off = name.is_none();
    Function { address, name, countdown: if off { 0 } else { TIMED_EVERY }, off, ..Function::NONE }
}

impl Throttle {
    pub fn new(settings: &Settings) -> Self {
        Self { calls: settings.throttle_count.0 as u64, short_ns: settings.throttle_value.0 as u64 }
    }

    /// Gives the name, if this call is to be recorded.
    pub fn enter<N: Copy>(self, function: &mut Function<N>) -> Option<N> {
        if function.off {
            function.skipped += 1;
            return None;
        }
        match function.countdown {
            0 if function.timed_depth > 0 => function.timed_depth += 1,
            0 if self.calls > 0 => {
                (function.timed_depth, function.timed_ns) = (1, function.timed_ns.wrapping_sub(now()))
            }
            0 => function.countdown = u32::MAX,
            _ => function.countdown -= 1,
        }
        function.name
    }

    /// Gives the name if this call was recorded, and whether that has been the last.
    pub fn exit<N: Copy>(self, function: &mut Function<N>) -> Option<(N, bool)> {
        if function.skipped > 0 {
            function.skipped -= 1;
            return None;
        }
        let (name, was_timed) = (function.name?, function.timed_depth == 1);
        function.timed_depth = function.timed_depth.saturating_sub(1);
        if was_timed {
            (function.timings, function.timed_ns) =
                (function.timings + 1, function.timed_ns.wrapping_add(now()));
            let timings = u64::from(function.timings);
            function.off =
                timings * u64::from(TIMED_EVERY) >= self.calls && function.timed_ns / timings < self.short_ns;
            function.countdown = if function.off { 0 } else { TIMED_EVERY };
        }
        Some((name, was_timed && function.off))
    }
}

fn now() -> u64 {
    os::clock_ns(libc::CLOCK_MONOTONIC)
}
