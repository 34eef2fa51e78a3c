//! Which rows are listed.

use std::str::FromStr;

use regex_lite::{Regex, RegexBuilder};

use super::rows::Row;

/// A regular expression. With `~` before it, it leaves out what it matches.
#[derive(Clone)]
pub struct Filter {
    pattern: Regex,
    excludes: bool,
}

impl FromStr for Filter {
    type Err = regex_lite::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pattern =
            RegexBuilder::new(text.strip_prefix('~').unwrap_or(text)).case_insensitive(true).build()?;
        Ok(Self { pattern, excludes: text.starts_with('~') })
    }
}

pub fn passes<'a>(filters: impl Iterator<Item = &'a Filter>, texts: &[&str]) -> bool {
    let (excluding, including): (Vec<_>, Vec<_>) = filters.partition(|filter| filter.excludes);
    let matches = |filter: &&Filter| texts.iter().any(|text| filter.pattern.is_match(text));
    (including.is_empty() || including.iter().any(matches)) && !excluding.iter().any(matches)
}

/// A category may be given without the first parts of its path.
pub fn is_in(row: &Row, category: &str) -> bool {
    let ending = format!("::{}", category.to_lowercase());
    row.categories.iter().any(|path| format!("::{}", path.to_lowercase()).ends_with(&ending))
}
