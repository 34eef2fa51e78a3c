//! Leaves out of a name what its reader knows anyway.

/// The arguments that the standard library's templates have by default.
const DEFAULTS: [&str; 6] = ["allocator", "char_traits", "less", "hash", "equal_to", "default_delete"];

/// A C++ name without default arguments and inline namespaces.
pub fn cpp(name: &str) -> String {
    let mut name = name.replace("std::__cxx11::", "std::").replace("std::__1::", "std::");
    name = name.replace("(anonymous namespace)::", "").replace("[abi:cxx11]", "");
    for default in DEFAULTS {
        let argument = format!(", std::{default}<");
        while let Some(start) = name.find(&argument) {
            let mut depth = 0;
            let closes = |(_, letter): &(usize, char)| {
                depth += i32::from(*letter == '<') - i32::from(*letter == '>');
                *letter == '>' && depth == 0
            };
            let Some((length, _)) = name[start..].char_indices().find(closes) else { break };
            name.replace_range(start..=start + length, "");
        }
    }
    while name.contains(" >") {
        name = name.replace(" >", ">");
    }
    name.replace("std::basic_string<char>", "std::string")
}

/// A Rust function's own name, with the types in its generic arguments by their last segments.
pub fn rust(name: &str) -> String {
    let mut parts = name.split("::").peekable();
    let mut short = String::new();
    while let Some(part) = parts.next() {
        // Only its function tells one closure's type from another's.
        match parts.peek() {
            Some(next) if next.starts_with('{') && !part.ends_with('}') => short.extend([part, "::"]),
            Some(_) => short += part.trim_end_matches(|it: char| it.is_alphanumeric() || "_{#}".contains(it)),
            None => short += part,
        }
    }
    short.replace(", Global>", ">")
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_everybody_knows_is_left_out() {
        let string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
        let long = format!("std::vector<{string}, std::allocator<{string} > >::push_back");
        assert_eq!(super::cpp(&long), "std::vector<std::string>::push_back");
        assert_eq!(super::cpp("f<int, std::less<"), "f<int, std::less<");
        let long = "sum<alloc::vec::Vec<app::grid::Cell, alloc::alloc::Global>, app::main::{closure_env#1}>";
        assert_eq!(super::rust(long), "sum<Vec<Cell>, main::{closure_env#1}>");
    }
}
