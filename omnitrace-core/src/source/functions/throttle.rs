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

/// Gives the name if a new call is to be recorded, and else counts it as skipped.
pub fn recorded_name<N: Copy>(function: &mut Function<N>) -> Option<N> {
    function.skipped = function.skipped.wrapping_add(function.off.into());
    function.name.filter(|_| !function.off)
}

impl Throttle {
    pub fn new(settings: &Settings) -> Self {
        Self { calls: settings.throttle_count.0 as u64, short_ns: settings.throttle_value.0 as u64 }
    }

    /// For a call that is recorded. One that was being timed and is no longer open was left without its hook.
    pub fn enter<N>(self, function: &mut Function<N>, is_inside_timed: bool) {
        match function.countdown {
            0 if is_inside_timed => function.timed_depth += 1,
            0 if self.calls > 0 => (function.timed_depth, function.timed_from_ns) = (1, now()),
            0 => function.countdown = u32::MAX,
            _ => function.countdown -= 1,
        }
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
            function.timings = function.timings.saturating_add(1);
            function.timed_ns += now() - function.timed_from_ns;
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
