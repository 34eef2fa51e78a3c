//! Which libraries and functions the settings want, and what their regions are called.

use std::path::Path;

use omnitrace_journal::demangle;
use omnitrace_journal::format::function::Function as Named;
use omnitrace_settings::{FunctionLabel, Settings};
use regex_lite::Regex;

use crate::function::{Function, Reason};
use crate::runtimes;

/// The filters and the labels.
pub struct Selection {
    restrict: Option<Regex>,
    exclude: Option<Regex>,
    keep: Option<Regex>,
    module_include: Option<Regex>,
    module_restrict: Option<Regex>,
    module_exclude: Option<Regex>,
    least_instructions: u64,
    least_bytes: u64,
    labels: Vec<FunctionLabel>,
}

/// None without a pattern.
fn matches(pattern: &Option<Regex>, texts: &[&str]) -> Option<bool> {
    pattern.as_ref().map(|pattern| texts.iter().any(|it| pattern.is_match(it)))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Selection {
    /// The settings have checked their patterns.
    pub fn of(settings: &Settings) -> Self {
        let pattern = |text: &String| Regex::new(text).ok().filter(|_| !text.is_empty());
        Self {
            restrict: pattern(&settings.function_include.0),
            exclude: pattern(&settings.function_exclude.0),
            keep: pattern(&settings.function_keep.0),
            module_include: pattern(&settings.module_include.0),
            module_restrict: pattern(&settings.module_restrict.0),
            module_exclude: pattern(&settings.module_exclude.0),
            least_instructions: settings.min_instructions.0 as u64,
            least_bytes: settings.min_address_range.0 as u64,
            labels: settings.function_label.clone(),
        }
    }

    /// Whether a library is looked at. `needed` are those that the program itself names.
    pub fn wants_library(&self, path: &Path, needed: &[String]) -> bool {
        let text = path.to_string_lossy();
        let texts = [&*text, file_name(&text)];
        let is_asked_for =
            [&self.module_include, &self.module_restrict].iter().any(|it| matches(it, &texts) == Some(true));
        let is_own = needed.iter().any(|it| file_name(it) == texts[1]) || !runtimes::is_of_system(path);
        !runtimes::is_never_patched(path)
            && matches(&self.module_exclude, &texts) != Some(true)
            && (is_asked_for || is_own && !runtimes::is_runtime(path))
    }

    /// Whether it takes the functions' source files, which are slow to find.
    pub(crate) fn needs_places(&self) -> bool {
        let has_sizes = self.least_instructions + self.least_bytes > 0;
        [FunctionLabel::File, FunctionLabel::Line].iter().any(|it| self.labels.contains(it))
            || self.module_restrict.is_some()
            || self.module_exclude.is_some()
            || self.module_include.is_some() && has_sizes
    }

    /// Whether a function of the binary at this path is never to be throttled, or why it is not wanted.
    pub(crate) fn judge(&self, function: &Function, path: &str) -> Result<bool, Reason> {
        let by_name = [&self.restrict, &self.exclude, &self.keep].iter().any(|it| it.is_some());
        let name = if by_name { name(function, path) } else { String::new() };
        let source = function.place.as_ref().map_or(path, |it| &it.0);
        let modules = [path, file_name(path), source, file_name(source)];
        if [matches(&self.exclude, &[&name]), matches(&self.module_exclude, &modules)].contains(&Some(true))
            || [matches(&self.restrict, &[&name]), matches(&self.module_restrict, &modules)]
                .contains(&Some(false))
        {
            return Err(Reason::Filtered);
        }
        let is_kept = matches(&self.keep, &[&name]) == Some(true);
        let is_small =
            u64::from(function.instructions) < self.least_instructions || function.size < self.least_bytes;
        if is_small && !is_kept && matches(&self.module_include, &modules) != Some(true) {
            return Err(Reason::Small);
        }
        Ok(is_kept)
    }

    /// The name of the region for a function of the binary at this path.
    pub fn label(&self, function: &Function, path: &str) -> String {
        let has = |label| self.labels.contains(&label);
        let (returns, takes) = (has(FunctionLabel::Return), has(FunctionLabel::Args));
        let declared = function.symbol.as_ref().filter(|_| returns || takes);
        let name = declared.and_then(|it| demangle::declaration(it, returns, takes));
        let name = name.unwrap_or_else(|| self::name(function, path));
        match (&function.place, has(FunctionLabel::File), has(FunctionLabel::Line)) {
            (Some((file, line)), true, true) => format!("{name} [{}:{line}]", file_name(file)),
            (Some((file, _)), true, false) => format!("{name} [{}]", file_name(file)),
            (Some((_, line)), false, true) => format!("{name} [{line}]"),
            (None, true, _) => format!("{name} [{}]", file_name(path)),
            _ => name,
        }
    }
}

/// As `-finstrument-functions` has it.
fn name(function: &Function, path: &str) -> String {
    let unnamed = || Named::unnamed(file_name(path), function.start).name;
    function.symbol.as_ref().map_or_else(unnamed, |it| demangle::function(it))
}
