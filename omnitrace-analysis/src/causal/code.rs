//! The functions or the lines at each address, and the addresses of each.

use std::collections::{BTreeMap, BTreeSet};

use omnitrace_journal::format::record::Frame;
use omnitrace_journal::orders::Code;
use omnitrace_journal::replay::Names;
use omnitrace_report::Symbols;
use omnitrace_settings::CausalMode;

use super::scope::Scope;

/// A function is followed for so many bytes, or lines of Python, to either side of a sample. All together have a limit too.
const REACH: [u64; 2] = [1 << 14, 1 << 9];
const MOST_ADDRESSES: usize = 300_000;

/// Names the frames of one journal.
pub struct Namer<'a> {
    pub symbols: Symbols,
    pub names: &'a Names,
    pub scope: &'a Scope,
    pub program: &'a str,
    /// By function: its name as a target, if it may be one.
    pub known: BTreeMap<(u32, u32), Option<String>>,
}

impl Namer<'_> {
    /// What may be a target at a frame, from the outermost, each with whether it was inlined.
    pub fn at(&mut self, frame: u64) -> Vec<(String, bool)> {
        let (module, ids) = (Frame(frame).module(), self.symbols.functions(frame, self.names).to_vec());
        let path = self.names.python_function(Frame(frame)).is_none().then(|| &*self.names.get(module).text);
        let named = ids.into_iter().enumerate().filter_map(|(depth, id)| {
            let function = &self.symbols.all()[id as usize];
            let name = self.known.entry((module, id)).or_insert_with(|| match self.scope.mode {
                _ if module == 0 || !self.scope.admits(function, path, self.program) => None,
                CausalMode::Line => {
                    (function.line > 0).then(|| format!("{}:{}", function.file, function.line))
                }
                // With only line tables, an inlined closure has no more than its number.
                _ => (!function.name.starts_with('{')).then(|| function.name.clone()),
            });
            Some((name.clone()?, depth > 0))
        });
        named.collect()
    }

    /// Where these targets are. Samples hit only some of a function's addresses, so each function that has one is searched.
    pub fn locate(&mut self, targets: &[String], sampled: impl Iterator<Item = u64>) -> Vec<Code> {
        let bits = |namer: &mut Self, frame| {
            let numbers =
                namer.at(frame).into_iter().filter_map(|it| targets.iter().position(|name| *name == it.0));
            numbers.fold(0_u64, |bits, number| bits | 1 << number)
        };
        let mut frames = BTreeSet::new();
        for frame in sampled {
            if frames.contains(&frame) || bits(self, frame) == 0 {
                continue;
            }
            let reach = REACH[usize::from(self.names.python_function(Frame(frame)).is_some())];
            let function = self.symbols.name(frame, self.names).to_owned();
            let mut is_inside = |it: &u64| {
                Frame(*it).module() == Frame(frame).module() && self.symbols.name(*it, self.names) == function
            };
            let reach = if frames.len() < MOST_ADDRESSES { reach } else { 1 };
            frames.extend((frame..frame.saturating_add(reach)).take_while(&mut is_inside));
            frames.extend((frame.saturating_sub(reach)..frame).rev().take_while(&mut is_inside));
        }
        let mut by_module = BTreeMap::<u32, Vec<[u64; 3]>>::new();
        for frame in frames {
            let (address, bits) = (Frame(frame).address(), bits(self, frame));
            let ranges = by_module.entry(Frame(frame).module()).or_default();
            match ranges.last_mut() {
                Some([_, last, its_bits]) if *last + 1 == address && *its_bits == bits => *last = address,
                _ => ranges.extend((bits != 0).then_some([address, address, bits])),
            }
        }
        let code = |(module, ranges)| {
            let name = self.names.get(module);
            let origin = name.origin.clone().unwrap_or_default();
            Code { module: (name.text.to_string(), origin.file.to_string(), origin.line), ranges }
        };
        by_module.into_iter().map(code).collect()
    }
}
