//! One sampled stack as its reader wants it: without our own frames, and with each region where it was opened.

use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::record::Frame;
use omnitrace_journal::replay::{Names, Samples};
use rustc_hash::FxHashMap;

use crate::symbols::{FunctionId, Symbols};

/// What stands for the time in our own code.
const OURS: &str = "(omnitrace)";
const OUR_CRATES: [&str; 6] = [
    "omnitrace",
    "omnitrace_core",
    "omnitrace_recorder",
    "omnitrace_journal",
    "omnitrace_report",
    "omnitrace_settings",
];
const SYSTEM_FILES: [&str; 5] = ["libc.so", "libc-", "libpthread", "ld-", "[vdso]"];
const STANDARD_CRATES: [&str; 3] = ["core", "alloc", "std"];

/// Whether a function's name is `wanted`, with or without its scope, parameters and generic arguments. A Python
/// function's may also lack its place.
pub fn is_called(name: &str, wanted: &str) -> bool {
    if let Some(scope) = without_place(name).and_then(|it| it.strip_suffix(wanted)) {
        return scope.is_empty() || scope.ends_with('.');
    }
    name.match_indices(wanted).any(|(at, _)| {
        let (before, after) = (&name[..at], &name[at + wanted.len()..]);
        let is_outermost = before.matches(['<', '(']).count() == before.matches(['>', ')']).count();
        (before.is_empty() || before.ends_with("::") && is_outermost)
            && (after.is_empty() || after.starts_with(['(', '<']) && after.ends_with([')', '>']))
    })
}

/// Of `Net.forward (train.py:12)`, the first part.
pub(super) fn without_place(name: &str) -> Option<&str> {
    let (function, place) = name.strip_suffix(')')?.split_once(" (")?;
    place.rsplit_once(':')?.1.parse::<u32>().ok().map(|_| function)
}

#[derive(Clone, Copy, PartialEq)]
enum Whose {
    Ours,
    /// Ours too, but it hands on a call of the program's.
    Wrapper,
    /// Rust's standard library, which is ours where only we call it.
    Standard,
    /// The C library, which is the same unless a wrapper calls it.
    System,
    Program,
}

/// The functions that are shown, from the outermost.
#[derive(Default)]
pub struct Stack {
    pub functions: Vec<FunctionId>,
    /// The places among those at which we had wrapped a call.
    wrapped: Vec<usize>,
}

/// Makes the stacks of one journal.
#[derive(Default)]
pub struct StackMaker {
    frames: FxHashMap<u64, Vec<(FunctionId, Whose)>>,
    first_uses: FxHashMap<u32, Vec<FunctionId>>,
}

impl StackMaker {
    pub fn stack(&mut self, frames: &[u64], symbols: &mut Symbols, names: &Names) -> Stack {
        let (mut stack, mut ours_from, mut is_handed_on) = (Stack::default(), None, true);
        for &frame in frames {
            for &(id, whose) in &*self.frames.entry(frame).or_insert_with(|| sorted(frame, symbols, names)) {
                let at = stack.functions.len();
                match whose {
                    Whose::Ours | Whose::Wrapper => {
                        (ours_from, is_handed_on) = (ours_from.or(Some(at)), whose == Whose::Wrapper)
                    }
                    Whose::Standard => stack.functions.push(id),
                    Whose::System if !is_handed_on => stack.functions.push(id),
                    Whose::System | Whose::Program => {
                        if let Some(from) = ours_from.take() {
                            stack.functions.truncate(from);
                            stack.wrapped.push(from);
                        }
                        stack.functions.push(id);
                    }
                }
            }
        }
        if let Some(from) = ours_from {
            stack.functions.truncate(from);
            stack.wrapped.push(from);
            stack.functions.push(symbols.intern(Function::named(OURS.into())));
        }
        stack
    }

    /// The same with the regions that were open, each below the function that opened it.
    pub fn with_regions(
        &mut self,
        (regions, frames): (&[u32], &[u64]),
        symbols: &mut Symbols,
        (samples, names): (&Samples, &Names),
    ) -> Vec<FunctionId> {
        let stack = self.stack(frames, symbols, names);
        let (mut path, mut done, mut last) = (Vec::new(), 0_usize, None);
        for &label in regions {
            if !self.first_uses.contains_key(&label) {
                let mut first = self.stack(samples.first_use(label), symbols, names).functions;
                first.pop_if(|id| symbols.all()[*id as usize].name == OURS);
                self.first_uses.insert(label, first);
            }
            let (region, all) = (names.get(label), symbols.all());
            let name = |at: usize| &*all[stack.functions[at] as usize].name;
            // One function may open several regions, but a recursive one opens its own anew.
            let from = if last.replace(label) == Some(label) { done } else { done.saturating_sub(1) };
            let find =
                |is_it: &dyn Fn(&str) -> bool| (from..stack.functions.len()).find(|&at| is_it(name(at)));
            let opener = |&id: &FunctionId| find(&|it| it == all[id as usize].name);
            // Many lines of Python call the same native functions, so those count only below the same line.
            let mut first = &self.first_uses[&label][..];
            let in_python = first.iter().rposition(|&id| without_place(&all[id as usize].name).is_some());
            if let Some(at) = in_python.filter(|&at| !stack.functions.contains(&first[at])) {
                first = &first[..=at];
            }
            let mut wrapped = stack.wrapped.iter().copied().filter(|&at| at >= done);
            let at = match &*names.get(region.category).text {
                "pthread" if &*region.text == "start_thread" => wrapped.next(),
                "mpi" | "pthread" => wrapped.next_back(),
                "ompt" => find(&|it| it.contains("{omp")).or_else(|| find(&|it| it.starts_with("__kmp"))),
                _ => find(&|it| is_called(it, &region.text))
                    .or_else(|| first.iter().rev().find_map(opener))
                    .map(|at| at + 1),
            };
            let at = at.or_else(|| find(&|it| it == "main").map(|at| at + 1)).unwrap_or(0).max(done);
            let is_function = (at.max(1) - 1..stack.functions.len().min(at + 1))
                .any(|at| is_called(name(at), &region.text));
            path.extend(&stack.functions[done..at]);
            done = at;
            path.extend((!is_function).then(|| symbols.intern(Function::named(region.text.to_string()))));
        }
        path.extend(&stack.functions[done..]);
        path
    }
}

fn sorted(frame: u64, symbols: &mut Symbols, names: &Names) -> Vec<(FunctionId, Whose)> {
    let module = names.get(Frame(frame).module()).text.rsplit('/').next().unwrap_or_default();
    let ids = symbols.functions(frame, names).to_vec();
    let whose = |id: FunctionId| {
        let name = symbols.all()[id as usize].name.trim_start_matches('<');
        match name.split_once("::").map_or("", |it| it.0) {
            _ if module.starts_with("libomnitrace-preload") => Whose::Wrapper,
            _ if module.starts_with("libomnitrace") => Whose::Ours,
            _ if SYSTEM_FILES.iter().any(|it| module.starts_with(it)) => Whose::System,
            scope if OUR_CRATES.contains(&scope) => Whose::Ours,
            scope if STANDARD_CRATES.contains(&scope) => Whose::Standard,
            _ => Whose::Program,
        }
    };
    ids.into_iter().map(|id| (id, whose(id))).collect()
}

#[cfg(test)]
mod tests {
    use super::is_called;

    #[test]
    fn a_function_is_called_by_its_last_name_only() {
        for name in ["scale", "grid::scale", "grid::scale(double)", "scale<float>", "Grid<int>::scale"] {
            assert!(is_called(name, "scale"), "{name}");
        }
        for name in ["rescale", "scale::{closure#0}", "scale<int>::run", "apply<grid::scale>", "scaled"] {
            assert!(!is_called(name, "scale"), "{name}");
        }
    }

    #[test]
    fn a_python_function_needs_neither_its_class_nor_its_place() {
        let name = "Net.forward (train.py:12)";
        assert!(["forward", "Net.forward", name].iter().all(|it| is_called(name, it)));
        assert!(!["ward", "Net", "train.py", "py"].iter().any(|it| is_called(name, it)));
    }
}
