//! A C++ function's name, from its signature as `__PRETTY_FUNCTION__` gives it.

/// The qualified name, without the return type, the parameters and the template arguments.
pub fn name(signature: &str) -> String {
    // Each compiler has its own way to show an unnamed namespace, and both hold brackets.
    let signature = signature.replace("(anonymous namespace)::", "").replace("{anonymous}::", "");
    let (mut name, mut depth) = (String::new(), 0);
    for (at, c) in signature.char_indices() {
        let rest = &signature[at..];
        if depth == 0 && name.rsplit("::").next() == Some("operator") && !c.is_alphanumeric() && c != '_' {
            let symbol = rest.get(1..).and_then(|after| after.find('(')).map_or(rest, |end| &rest[..=end]);
            return name + symbol;
        }
        match c {
            '(' if depth == 0 && !name.is_empty() => {
                // A lambda is shown inside its function: `main()::<lambda()>`.
                return if rest.contains(")::") && !rest.contains(" [") { name + "::lambda" } else { name };
            }
            '<' | '(' => depth += 1,
            '>' | ')' => depth -= 1,
            ' ' | '*' | '&' if depth == 0 => name.clear(),
            _ if depth == 0 => name.push(c),
            _ => {}
        }
    }
    if name.is_empty() { signature } else { name }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_from_gcc_and_clang() {
        for (signature, name) in [
            ("int main()", "main"),
            ("solve", "solve"),
            ("const std::map<int, int> &app::Grid<T>::cells(int) const [T = double]", "app::Grid::cells"),
            ("T* {anonymous}::make(std::function<int()>) [with T = int]", "make"),
            ("void (anonymous namespace)::Grid::step()", "Grid::step"),
            ("Grid::~Grid()", "Grid::~Grid"),
            ("bool Grid::operator<(const Grid&) const", "Grid::operator<"),
            ("double Grid::operator()(int)", "Grid::operator()"),
            ("Grid::operator bool() const", "Grid::operator bool"),
            ("void operators(int)", "operators"),
            ("main()::<lambda(int)>", "main::lambda"),
            ("auto main()::(anonymous class)::operator()() const", "main::lambda"),
        ] {
            assert_eq!(super::name(signature), name);
        }
    }
}
