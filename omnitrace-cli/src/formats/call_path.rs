//! The path of each node in turn, for the formats that spell every path out.

/// Encoded names, one after another. Nodes come after those above them, so each step changes only the end.
#[derive(Default)]
pub struct CallPath {
    text: String,
    /// Where each name ends.
    ends: Vec<usize>,
}

impl CallPath {
    /// Goes on to a node, and gives its path.
    pub fn enter(&mut self, depth: usize, separator: &str, name: &str) -> &str {
        self.ends.truncate(depth);
        self.text.truncate(self.ends.last().copied().unwrap_or(0));
        self.text.extend([if depth > 0 { separator } else { "" }, name]);
        self.ends.push(self.text.len());
        &self.text
    }
}
