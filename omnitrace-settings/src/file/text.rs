//! The text form: `KEY = value` lines, `#` comments and `$variables`.

use std::collections::BTreeMap;

use crate::{Environment, Setting, key};

/// Variables that are built from each other can double with every line.
const VALUE_LIMIT: usize = 64 << 10;

/// The variables that lines have defined so far.
pub struct Scope<'a> {
    environment: &'a Environment,
    /// By their names in capitals.
    variables: BTreeMap<String, String>,
    /// Those for the program's environment.
    pub exports: Vec<(String, String)>,
}

impl<'a> Scope<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, variables: BTreeMap::new(), exports: Vec::new() }
    }

    /// Takes in the variable that a line defines, or returns the key and the value that it sets.
    pub fn read_line<'l>(&mut self, line: &'l str) -> Result<Option<(&'l str, String)>, String> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let line = line.strip_prefix("export ").map_or(line, str::trim_start);
        let (name, rest) =
            line.split_at(line.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(line.len()));
        let rest = rest.trim_start();
        if rest.is_empty() && Setting::find(name).is_some() {
            return Err(format!("{name} has no value: write `{name} = VALUE`"));
        }
        let value = self.substitute(unquote(rest.strip_prefix('=').unwrap_or(rest).trim_start())?)?;
        if let Some(name) = name.strip_prefix("$env:") {
            if name.is_empty() || name.contains('\0') || value.contains('\0') {
                return Err("expected `$env:NAME = VALUE`".into());
            }
            if key::bare(name).1 {
                return Ok(Some((name, value)));
            } else if self.exported(name).is_none() {
                self.exports.push((name.into(), value));
            }
        } else if let Some(name) = name.strip_prefix('$') {
            self.variables.insert(name.to_ascii_uppercase(), value);
        } else {
            return Ok(Some((name, value)));
        }
        Ok(None)
    }

    fn exported(&self, name: &str) -> Option<&str> {
        let exports = &self.exports;
        self.environment.get(name).or_else(|| Some(exports.iter().find(|pair| pair.0 == name)?.1.as_str()))
    }

    /// Fills in `$X`, `${X}` and `$env:X`. The placeholders `$env{X}` and `$cfg{X}` are left for later.
    fn substitute(&self, mut text: &str) -> Result<String, String> {
        fn word(text: &str) -> (&str, &str) {
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
        }
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once('$') {
            let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or_else(|| word(after));
            let (value, rest) = match (name, rest.strip_prefix(':')) {
                ("env", Some(rest)) => (self.exported(word(rest).0).unwrap_or_default(), word(rest).1),
                _ if name.is_empty() || rest.starts_with('{') => ("$", after),
                _ => match self.variables.get(&name.to_ascii_uppercase()) {
                    Some(value) => (value.as_str(), rest),
                    None => return Err(format!("${name} is not defined; the environment's is $env:{name}")),
                },
            };
            filled.extend([before, value]);
            text = rest;
            if filled.len() > VALUE_LIMIT {
                return Err(format!("this value is longer than {} KiB", VALUE_LIMIT >> 10));
            }
        }
        Ok(filled + text)
    }
}

/// A value without the quotes around it and the comment after it.
fn unquote(text: &str) -> Result<&str, String> {
    let comment = |from: usize| {
        let starts = |&(at, _): &(usize, &str)| {
            at >= from && (at == from || text[..at].ends_with(char::is_whitespace))
        };
        text.match_indices('#').find(starts).map_or(text.len(), |(at, _)| at)
    };
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let Some(&(open, close)) = quotes.iter().find(|(open, _)| text.starts_with(*open)) else {
        return Ok(text[..comment(0)].trim_end());
    };
    let (inner, after) =
        text[open.len_utf8()..].split_once(close).ok_or(format!("the quote {open} is not closed"))?;
    let whole = text[..comment(text.len() - after.len())].trim_end();
    // More follows in a list whose items are quoted one by one; the list's own parser takes those off.
    Ok(if whole.len() == text.len() - after.len() { inner } else { whole })
}
