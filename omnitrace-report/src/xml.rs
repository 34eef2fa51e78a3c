//! timemory's XML: its JSON with an element for each member, and `value0`, `value1` and so on for the items of an array.
//!
//! XML cannot hold most control characters, not even as references. They are written as `_x001B_`, and so is the `_` of a
//! text that already looks like that. Any character that an element's name cannot have is written in the same way.

use std::io::{self, Write};

use omnitrace_journal::format::header::Header;
use omnitrace_settings::Settings;
use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};
use serde_json::{Value, to_value};

use crate::layouts;
use crate::table::Table;

const ROOT: &str = "timemory_xml";

/// Spells out the characters that do not pass at their place.
fn encoded(text: &str, passes: impl Fn(usize, char) -> bool) -> String {
    let looks_encoded = |at: usize| {
        let digits = text[at..].strip_prefix("_x").and_then(|rest| rest.get(..4));
        digits.is_some_and(|it| it.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    let spell = |(at, character): (usize, char)| match passes(at, character) && !looks_encoded(at) {
        true => character.into(),
        false => {
            String::from_iter(character.encode_utf16(&mut [0; 2]).iter().map(|it| format!("_x{it:04X}_")))
        }
    };
    text.char_indices().map(spell).collect()
}

/// A text as a parser will hand it on.
pub fn xml_text(text: &str) -> String {
    encoded(
        text,
        |_, it| !matches!(it, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
    )
}

fn element_name(text: &str) -> String {
    encoded(text, |at, it| {
        it.is_ascii_alphabetic() || it == '_' || at > 0 && (it.is_ascii_digit() || "-.".contains(it))
    })
}

/// The tree can be too deep to recurse over or to indent, so the open elements are a list.
struct Document<'a> {
    writer: Writer<&'a mut dyn Write>,
    /// Each with the number of its items so far.
    open: Vec<(String, usize)>,
}

impl<'a> Document<'a> {
    fn new(mut writer: Writer<&'a mut dyn Write>) -> io::Result<Self> {
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("utf-8"), None)))?;
        let mut document = Self { writer, open: Vec::new() };
        document.open(Some(ROOT)).map(|()| document)
    }

    /// Without a key it is the next item of an array.
    fn start(&mut self, key: Option<&str>) -> BytesStart<'static> {
        let item = || {
            let count = self.open.last_mut().map_or(0, |it| (it.1, it.1 += 1).0);
            format!("value{count}")
        };
        let name = key.map_or_else(item, element_name);
        self.open.push((name.clone(), 0));
        BytesStart::new(name)
    }

    fn open(&mut self, key: Option<&str>) -> io::Result<()> {
        let start = self.start(key);
        self.writer.write_event(Event::Start(start))
    }

    /// Until so many elements are open.
    fn close_to(&mut self, depth: usize) -> io::Result<()> {
        self.open
            .drain(depth..)
            .rev()
            .try_for_each(|(name, _)| self.writer.write_event(Event::End(BytesEnd::new(name))))
    }

    fn value(&mut self, key: Option<&str>, value: &Value) -> io::Result<()> {
        let (depth, mut start) = (self.open.len(), self.start(key));
        if value.as_str().is_some_and(|text| text.trim() != text) {
            start.push_attribute(("xml:space", "preserve"));
        }
        self.writer.write_event(Event::Start(start))?;
        match value {
            Value::Object(_) => self.members(value)?,
            Value::Array(items) => items.iter().try_for_each(|item| self.value(None, item))?,
            // A parser would turn a bare carriage return into a line feed.
            Value::String(text) => self.text(&partial_escape(xml_text(text)).replace('\r', "&#13;"))?,
            Value::Null => self.text("")?,
            Value::Bool(_) | Value::Number(_) => self.text(&value.to_string())?,
        }
        self.close_to(depth)
    }

    fn members(&mut self, object: &Value) -> io::Result<()> {
        object.as_object().into_iter().flatten().try_for_each(|(key, value)| self.value(Some(key), value))
    }

    fn text(&mut self, escaped: &str) -> io::Result<()> {
        self.writer.write_event(Event::Text(BytesText::from_escaped(escaped)))
    }

    fn finish(mut self) -> io::Result<()> {
        self.close_to(0)?;
        self.writer.get_mut().write_all(b"\n")
    }
}

/// Writes a JSON object as a whole document, for people to edit.
pub fn write_xml(out: &mut dyn Write, object: &Value) -> io::Result<()> {
    let mut document = Document::new(Writer::new_with_indent(out, b' ', 2))?;
    document.members(object)?;
    document.finish()
}

pub(crate) fn write(
    out: &mut dyn Write,
    tables: &[Table],
    header: &Header,
    settings: &Settings,
) -> io::Result<()> {
    let mut document = Document::new(Writer::new(out))?;
    document.open(Some("timemory"))?;
    let top = document.open.len();
    // With both layouts turned off there is no JSON file to follow.
    let has = |layout: bool| layout || !(settings.json_output || settings.tree_output);
    for table in tables {
        document.open(Some(table.metric))?;
        document.members(&layouts::about(table, 1))?;
        if has(settings.json_output) {
            [Some("ranks"), None].into_iter().try_for_each(|key| document.open(key))?;
            document.value(Some("rank"), &header.rank.unwrap_or(0).into())?;
            document.value(Some("graph_size"), &table.lines.len().into())?;
            document.open(Some("graph"))?;
            for row in layouts::flat(table, header) {
                document.text("\n")?;
                document.value(None, &to_value(row)?)?;
            }
            document.close_to(top + 1)?;
        }
        if has(settings.tree_output) {
            [Some("mpi"), None].into_iter().try_for_each(|key| document.open(key))?;
            let root = document.open.len();
            for node in layouts::tree(table, header) {
                document.close_to(root + 2 * node.depth as usize)?;
                document.text("\n")?;
                document.open(None)?;
                document.value(Some("node"), &to_value(node)?)?;
                document.open(Some("children"))?;
            }
        }
        document.close_to(top)?;
    }
    document.finish()
}
