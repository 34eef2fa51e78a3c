//! The types of settings, and how each is written.

use std::marker::PhantomData;
use std::time::Duration;

pub(crate) trait Value: Sized {
    fn parse(text: &str) -> Option<Self>;
    /// The valid values, to follow "expected".
    fn expected() -> String;
}

/// Finds `text` among spellings, in any letter case.
fn choose<T: Copy>(choices: &[(&str, T)], text: &str) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value)
}

/// Whether this is one of the ways to write "off".
pub fn is_off(text: &str) -> bool {
    bool::parse(text) == Some(false)
}

impl Value for bool {
    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "on" | "true" | "yes" | "y" | "t" => Some(true),
            "off" | "false" | "no" | "n" | "f" => Some(false),
            number => number.parse::<u64>().ok().map(|number| number != 0),
        }
    }

    fn expected() -> String {
        "on or off (true, false, yes, no, 1, 0)".into()
    }
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() { Some(None) } else { T::parse(text).map(Some) }
    }

    fn expected() -> String {
        T::expected()
    }
}

impl Value for String {
    fn parse(text: &str) -> Option<Self> {
        (!text.contains([char::REPLACEMENT_CHARACTER, '\0'])).then(|| text.into())
    }

    fn expected() -> String {
        "UTF-8 text".into()
    }
}

impl<T: Value> Value for Vec<T> {
    fn parse(text: &str) -> Option<Self> {
        let items = text.split([',', ';', ' ', '\t']).map(|item| item.trim_matches(['"', '\'']));
        items.filter(|item| !item.is_empty()).map(T::parse).collect()
    }

    fn expected() -> String {
        format!("a list of {}, separated by commas or blanks", T::expected())
    }
}

impl Value for i32 {
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn expected() -> String {
        "a whole number".into()
    }
}

/// A whole number within limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounded<const MIN: i64, const MAX: i64>(pub i64);

impl<const MIN: i64, const MAX: i64> Value for Bounded<MIN, MAX> {
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().filter(|number| (MIN..=MAX).contains(number)).map(Self)
    }

    fn expected() -> String {
        format!("a whole number from {MIN} to {MAX}")
    }
}

/// A length of time, written as seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds(pub Duration);

impl Value for Seconds {
    fn parse(text: &str) -> Option<Self> {
        Duration::try_from_secs_f64(text.parse().ok()?).ok().map(Self)
    }

    fn expected() -> String {
        "seconds, such as 0.5".into()
    }
}

/// A length of time, written with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval(pub Duration);

impl Value for Interval {
    fn parse(text: &str) -> Option<Self> {
        const UNITS: &[(&str, f64)] = &[
            ("ns", 1e-9),
            ("us", 1e-6),
            ("ms", 1e-3),
            ("s", 1.0),
            ("min", 60.0),
            ("m", 60.0),
            ("h", 3600.0),
        ];
        let number = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
        let seconds = f64::parse(number.trim())? * choose(UNITS, &text[number.len()..])?;
        Duration::try_from_secs_f64(seconds).ok().filter(|it| (1..1 << 63).contains(&it.as_nanos())).map(Self)
    }

    fn expected() -> String {
        "a time above 0 with its unit, such as 50ms, 30s or 5min".into()
    }
}

impl std::str::FromStr for Interval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("expected {}", Self::expected()))
    }
}

impl Value for f64 {
    fn parse(text: &str) -> Option<Self> {
        text.parse().ok().filter(|number: &f64| number.is_finite())
    }

    fn expected() -> String {
        "a number".into()
    }
}

/// Times a second. 0 stands for a default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hertz<const MAX: u32>(pub f64);

impl<const MAX: u32> Value for Hertz<MAX> {
    fn parse(text: &str) -> Option<Self> {
        f64::parse(text).filter(|&hertz| hertz == 0.0 || (0.001..=MAX.into()).contains(&hertz)).map(Self)
    }

    fn expected() -> String {
        format!("times a second, from 0.001 to {MAX}")
    }
}

/// A share, with or without `%`. 0 stands for none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

impl Value for Percent {
    fn parse(text: &str) -> Option<Self> {
        let number = f64::parse(text.strip_suffix('%').unwrap_or(text).trim_end());
        number.filter(|&percent| percent == 0.0 || (0.01..=100.0).contains(&percent)).map(Self)
    }

    fn expected() -> String {
        "a percentage from 0.01 to 100, or 0".into()
    }
}

/// Numbers of CPUs, GPUs or threads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges(Vec<(usize, usize)>);

impl Ranges {
    /// Whether it holds this number.
    pub fn contains(&self, number: usize) -> bool {
        self.0.iter().any(|&(first, last)| (first..=last).contains(&number))
    }
}

impl std::str::FromStr for Ranges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("expected {}", Self::expected()))
    }
}

impl Value for Ranges {
    fn parse(text: &str) -> Option<Self> {
        let range = |item: &String| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
        };
        match text.to_ascii_lowercase().as_str() {
            "all" | "on" => Some(Self(vec![(0, usize::MAX)])),
            "none" | "off" => Some(Self(Vec::new())),
            _ => Vec::<String>::parse(text)?.iter().map(range).collect::<Option<_>>().map(Self),
        }
    }

    fn expected() -> String {
        "all, none, or numbers such as 0,2,4-7".into()
    }
}

/// A regular expression. Empty text is none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(pub String);

impl Value for Pattern {
    fn parse(text: &str) -> Option<Self> {
        #[cfg(feature = "patterns")]
        if !text.is_empty() {
            regex_lite::Regex::new(text).ok()?;
        }
        Some(Self(text.into()))
    }

    fn expected() -> String {
        "a regular expression".into()
    }
}

/// A wait and then a time of recording, some number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// The wait.
    pub delay: Duration,
    /// The time of recording; zero means until the end.
    pub duration: Duration,
    /// How many times; 0 means until the end.
    pub repeat: u64,
}

impl Value for Period {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let (delay, duration) = (Seconds::parse(parts.next()?)?.0, Seconds::parse(parts.next()?)?.0);
        let repeat = parts.next().map_or(Some(1), |count| count.parse().ok())?;
        let elapsed_time = |clock: &str| {
            let clock = clock.to_ascii_lowercase();
            matches!(clock.trim_start_matches("clock_"), "realtime" | "monotonic" | "0" | "1")
        };
        parts.all(elapsed_time).then_some(Self { delay, duration, repeat })
    }

    fn expected() -> String {
        "DELAY:DURATION[:REPEAT[:realtime]] in seconds".into()
    }
}

/// Declares an enum whose variants are written as words.
macro_rules! words {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal $(| $other:literal)*,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$doc])* $variant,)+ }

        impl Value for $name {
            fn parse(text: &str) -> Option<Self> {
                choose(&[$(($word, Self::$variant), $(($other, Self::$variant),)*)+], text)
            }

            fn expected() -> String {
                [$($word),+].join(" or ")
            }
        }
    };
}

words! {
    /// A part of the name of a patched function's region.
    FunctionLabel {
        /// Its source file.
        File = "file",
        /// The line at which it starts.
        Line = "line",
        /// Its return type, where the symbol has that.
        Return = "return",
        /// The types of its parameters, where the symbol has those.
        Args = "args",
    }
}

words! {
    /// What the timeline keeps when the journal is full.
    FillPolicy {
        /// Its start and its last moments.
        Discard = "discard" | "fill",
        /// The newest events.
        RingBuffer = "ring_buffer",
    }
}

words! {
    /// What causal profiling speeds up.
    CausalMode {
        /// Functions.
        Function = "function" | "func",
        /// Lines of source.
        Line = "line",
        /// Regions.
        Region = "region",
    }
}

words! {
    /// What samples the stacks for causal profiling.
    CausalBackend {
        /// A perf counter if the kernel allows it, and else a timer.
        Auto = "auto" | "perf",
        /// A timer, at the kernel's tick.
        Timer = "timer",
    }
}

/// Percentages in order, written as in `0,10`, `20-50` or `0-40:10`. A range has steps of 5 unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Speedups(pub Vec<u8>);

impl Value for Speedups {
    fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.parse::<u8>().ok().filter(|&it| it <= 100);
        let mut all = std::collections::BTreeSet::new();
        for item in Vec::<String>::parse(text)? {
            let (range, step) = item.split_once(':').unwrap_or((&item, "5"));
            let (from, to) = range.split_once('-').unwrap_or((range, range));
            let (range, step) = (number(from)?..=number(to)?, number(step).filter(|&it| it > 0)?);
            all.extend(Some(range).filter(|it| !it.is_empty())?.step_by(step.into()));
        }
        Some(Self(all.into_iter().collect()))
    }

    fn expected() -> String {
        "percentages from 0 to 100, such as 10,50 or 20-60:20".into()
    }
}

words! {
    /// How fine a region is. Each level is finer than the one before it.
    Level {
        /// The usual one.
        Info = "info",
        /// Detail.
        Debug = "debug",
        /// The finest detail.
        Trace = "trace",
    }
}

words! {
    /// Where time stamps come from.
    ClockChoice {
        /// The CPU's counter if it can be trusted.
        Auto = "auto",
        /// The monotonic clock.
        Monotonic = "monotonic",
    }
}

words! {
    /// A gauge of a GPU.
    GpuMetric {
        /// How busy it is.
        Busy = "busy",
        /// Its temperature.
        Temperature = "temp",
        /// The power that it draws.
        Power = "power",
        /// Its memory in use.
        Memory = "mem_usage",
    }
}

/// A unit for reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit<Family> {
    /// Its symbol.
    pub name: &'static str,
    /// How many nanoseconds or bytes make one.
    pub size: f64,
    family: PhantomData<Family>,
}

/// A set of units: each one's symbol, its other spelling and its size.
pub trait Family {
    const UNITS: &[(&str, &str, f64)];
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time;
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory;
/// A unit of time.
pub type TimeUnit = Unit<Time>;
/// A unit of memory.
pub type MemoryUnit = Unit<Memory>;

impl Family for Time {
    const UNITS: &[(&str, &str, f64)] = &[
        ("nsec", "ns", 1.0),
        ("usec", "us", 1e3),
        ("msec", "ms", 1e6),
        ("csec", "cs", 1e7),
        ("dsec", "ds", 1e8),
        ("sec", "s", 1e9),
        ("min", "minute", 6e10),
        ("hr", "hour", 3.6e12),
    ];
}

impl Family for Memory {
    const UNITS: &[(&str, &str, f64)] = &[
        ("B", "byte", 1.0),
        ("KB", "kilobyte", 1e3),
        ("MB", "megabyte", 1e6),
        ("GB", "gigabyte", 1e9),
        ("TB", "terabyte", 1e12),
        ("PB", "petabyte", 1e15),
        ("KiB", "kibibyte", (1u64 << 10) as f64),
        ("MiB", "mebibyte", (1u64 << 20) as f64),
        ("GiB", "gibibyte", (1u64 << 30) as f64),
        ("TiB", "tebibyte", (1u64 << 40) as f64),
        ("PiB", "pebibyte", (1u64 << 50) as f64),
    ];
}

impl<F: Family> Value for Unit<F> {
    fn parse(text: &str) -> Option<Self> {
        let (name, size) = F::UNITS
            .iter()
            .find_map(|&(name, other, size)| choose(&[(name, (name, size)), (other, (name, size))], text))?;
        Some(Self { name, size, family: PhantomData })
    }

    fn expected() -> String {
        format!("one of {}", F::UNITS.iter().map(|unit| unit.0).collect::<Vec<_>>().join(", "))
    }
}
