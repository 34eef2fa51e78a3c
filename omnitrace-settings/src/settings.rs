//! What follows from several settings together.

use std::time::Duration;

use crate::{ALL, Period, Setting, Settings};

impl Settings {
    /// Gives a setting a value. Empty text means its default. Returns false, changing nothing, if the text is
    /// not valid.
    pub fn assign(&mut self, setting: &'static Setting, text: &str) -> bool {
        let text = text.trim();
        let valid = (setting.assign)(self, if text.is_empty() { setting.default } else { text }).is_some();
        if text.is_empty() {
            self.given.remove(setting.key);
        } else if valid {
            self.given.insert(setting.key, text.into());
        }
        valid
    }

    /// The value of a setting, as a user would write it.
    pub fn text(&self, setting: &Setting) -> &str {
        self.given.get(setting.key).map_or(setting.default, String::as_str)
    }

    /// The keys and values that were given, for a journal's header.
    pub fn to_pairs(&self) -> Vec<(String, String)> {
        self.given.iter().map(|(&key, text)| (key.into(), text.clone())).collect()
    }

    /// The settings of a journal's header. Keys and values of a later release are passed over.
    pub fn from_pairs(pairs: &[(String, String)]) -> Self {
        let mut settings = Self::default();
        for (key, text) in pairs {
            if let Some(setting) = ALL.iter().find(|setting| setting.key == key) {
                settings.assign(setting, text);
            }
        }
        settings
    }

    /// Whether the trace is wanted.
    pub fn writes_trace(&self) -> bool {
        self.trace.unwrap_or(self.profile != Some(true))
    }

    /// Whether the profile is wanted.
    pub fn writes_profile(&self) -> bool {
        self.profile.unwrap_or(self.trace != Some(true))
    }

    /// Whether a session with these settings records at all.
    pub fn records(&self) -> bool {
        self.enabled != Some(false) && (self.writes_trace() || self.writes_profile())
    }

    /// Whether functions are to be patched, for their calls or for coverage.
    pub fn patches_functions(&self) -> bool {
        (self.functions || self.function_coverage) && self.enabled != Some(false)
    }

    /// Whether it was said in so many words when a function is throttled.
    pub fn sets_throttle(&self) -> bool {
        ["THROTTLE_COUNT", "THROTTLE_VALUE"].iter().any(|key| self.given.contains_key(key))
    }

    /// Whether `SAMPLING_WAITS` was turned on or off in so many words.
    pub fn says_whether_to_sample_waits(&self) -> bool {
        self.given.contains_key("SAMPLING_WAITS")
    }

    /// Whether each region measures more than the wall clock.
    pub fn has_components(&self) -> bool {
        self.timemory_components.iter().any(|it| it != "wall_clock") || !self.papi_events.is_empty()
    }

    /// Whether gauges were turned on in so many words, and so are worth a recording of their own.
    pub fn asks_for_gauges(&self) -> bool {
        let for_gpus = [self.use_rocm_smi, self.use_nvml].contains(&Some(true));
        self.use_process_sampling && (self.given.contains_key("USE_PROCESS_SAMPLING") || for_gpus)
    }

    /// The times after the start at which recording turns on, off, on and so on. It starts off.
    pub fn switch_times(&self) -> impl Iterator<Item = Duration> + Send + use<> {
        let first = Period { delay: self.trace_delay.0, duration: self.trace_duration.0, repeat: 1 };
        let unused = first.delay.is_zero() && first.duration.is_zero() && !self.trace_periods.is_empty();
        let periods = (!unused).then_some(first).into_iter().chain(self.trace_periods.clone());
        let repeats = |period: Period| if period.repeat == 0 { usize::MAX } else { period.repeat as usize };
        let steps = periods
            .flat_map(move |period| std::iter::repeat_n(period, repeats(period)))
            .flat_map(|period| [Some(period.delay), Some(period.duration).filter(|time| !time.is_zero())]);
        steps.scan(Duration::ZERO, |now, step| {
            *now = now.checked_add(step?)?;
            Some(*now)
        })
    }
}
