//! A function's default name, from what `type_name` says about an item inside it.

/// The function's name without its crate, its generic arguments and its trait; and its full path.
pub(super) fn short_and_full(inner: &str) -> (String, String) {
    let full = inner.rsplit_once("::").map_or(inner, |(function, _)| function).replace("::{{closure}}", "");
    let mut short = Vec::new();
    for (index, segment) in split(&full, "::").into_iter().enumerate() {
        match segment.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')) {
            // `<Type as Trait>`, `<impl Type>` or `<impl Trait for Type>`: the type's own path replaces the module's.
            Some(block) => {
                let block = split(block.trim_start_matches("impl "), " as ")[0];
                let owner = split(block, " for ").pop().unwrap_or(block);
                short = type_path(owner);
            }
            None if index == 0 => {}
            None => short.push(without_generics(segment)),
        }
    }
    (short.join("::"), full)
}

fn type_path(text: &str) -> Vec<&str> {
    let text = text.trim_start_matches('&').trim_start_matches("mut ").trim_start_matches("dyn ");
    let segments = split(text, "::");
    let start = usize::from(segments.len() > 1);
    segments[start..].iter().map(|segment| without_generics(segment)).collect()
}

fn without_generics(segment: &str) -> &str {
    if segment.starts_with(['(', '[']) { segment } else { segment.split('<').next().unwrap_or(segment) }
}

/// Splits at the separators that are in no brackets.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices() {
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth -= 1,
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_lose_their_crate_generics_and_trait() {
        for (inner, short) in [
            ("app::main::f", "main"),
            ("app::solver::Grid<_, fn() -> a::B>::step::f", "solver::Grid::step"),
            ("app::fetch::{{closure}}::f", "fetch"),
            ("<app::solver::Grid<T> as core::convert::From<a::B>>::from::f", "solver::Grid::from"),
            ("app::io::<impl app::solver::Grid>::save::f", "solver::Grid::save"),
            ("app::io::<impl core::fmt::Debug for app::Grid<T>>::fmt::f", "Grid::fmt"),
            ("<&mut app::Grid as app::Step>::step::f", "Grid::step"),
            ("<u32 as app::Step>::step::f", "u32::step"),
            ("<[a::B] as app::Step>::step::f", "[a::B]::step"),
        ] {
            assert_eq!(super::short_and_full(inner).0, short);
        }
    }
}
