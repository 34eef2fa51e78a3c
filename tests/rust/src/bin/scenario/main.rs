//! Runs the scenario that its argument names. The Python tests read what it records.

mod futures;
mod macros;
mod release;
mod services;
mod sessions;
mod subscribers;

macro_rules! scenarios {
    ($($module:ident: $($name:ident)+;)+) => {
        fn main() {
            match std::env::args().nth(1).unwrap_or_default().as_str() {
                $($(stringify!($name) => $module::$name(),)+)+
                other => panic!("no scenario {other}"),
            }
        }
    };
}

scenarios! {
    futures: on_tokio slow_backend spans with_tracing;
    macros: shapes fields;
    release: finished killed;
    services: guard_over_await regions_over_await three_parts hangs known_lengths mostly_quick cache_misses
        saves_its_last_moments traced_service levels stolen_work;
    sessions: unasked in_turn takeover at_exit plugin panics;
    subscribers: span_lives;
}
