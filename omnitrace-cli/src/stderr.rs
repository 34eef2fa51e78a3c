//! Messages for the user.

use std::fmt::Display;
use std::io::{self, Write};

use omnitrace_report::Escaped;

/// Tells the user something, on one line.
pub fn say(message: impl Display) {
    writeln!(io::stderr(), "omnitrace: {}", Escaped(&message.to_string())).ok();
}
