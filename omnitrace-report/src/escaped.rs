//! Users' text on a terminal or in a table.

use std::fmt::{self, Write};

/// Shows text on one line, with what a terminal would obey written as an escape.
#[derive(Clone, Copy, Debug)]
pub struct Escaped<'a>(pub &'a str);

impl Escaped<'_> {
    /// The escaped text, cut to `width` characters. The end of a long name tells more than its middle.
    pub fn cut(self, width: usize) -> String {
        let text = self.to_string();
        let (length, kept) = (text.chars().count(), width.saturating_sub(3));
        if length <= width {
            return text;
        }
        let end = text.chars().skip(length - kept / 3);
        text.chars().take(kept - kept / 3).chain("...".chars()).chain(end).collect()
    }
}

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let reorders = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_stay_text_and_long_names_keep_both_ends() {
        assert_eq!(Escaped("é\x1b[2J\n\u{202e}").to_string(), r"é\u{1b}[2J\n\u{202e}");
        assert_eq!(Escaped("abcdefghijklmnopqrstuvwxyé").cut(12), "abcdef...xyé");
    }
}
