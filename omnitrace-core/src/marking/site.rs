//! Call sites: the one static that each macro leaves in the program.

use std::sync::OnceLock;

use omnitrace_journal::format::name::{Name, Origin, TEXT_LIMIT, USER};
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;

use super::fields::Fields;
use super::function_name;
use super::region::Region;
use crate::component::Bundle;
use crate::component::bundle::{Bundles, Measured};
use crate::link::{self, Handle, Local, Slot};
use omnitrace_recorder::abi::Token;

#[derive(Debug)]
enum Text {
    Given(&'static str),
    /// Returns the type name of a function that is declared inside the one meant.
    Function(fn() -> &'static str),
}

/// Where a region, a mark or a counter stands in the source.
#[derive(Debug)]
pub struct Site {
    handle: Slot,
    text: Text,
    /// The name that `text` stands for, once a component has needed it.
    shown: OnceLock<String>,
    category: &'static str,
    file: &'static str,
    line: u32,
}

impl Site {
    /// A site with the name that the user gave.
    pub const fn named(name: &'static str, category: &'static str, file: &'static str, line: u32) -> Self {
        Self { handle: Slot::new(), shown: OnceLock::new(), text: Text::Given(name), category, file, line }
    }

    /// A site that is named after its function.
    pub const fn function(
        inner: fn() -> &'static str,
        category: &'static str,
        file: &'static str,
        line: u32,
    ) -> Self {
        Self {
            handle: Slot::new(),
            shown: OnceLock::new(),
            text: Text::Function(inner),
            category,
            file,
            line,
        }
    }

    /// Begins a region without fields.
    #[inline(always)]
    pub fn enter(&self) -> Region {
        Region::new(if link::is_awake() { self.begin(Local::current()) } else { Token::NONE })
    }

    /// The caller finds `local`: in an executable that takes no call, which this crate cannot know.
    #[inline(never)]
    fn begin(&self, local: &Local) -> Token {
        self.handle.get().map_or_else(|| self.begin_first(), |name| link::begin_marked(local, name))
    }

    #[cold]
    #[inline(never)]
    fn begin_first(&self) -> Token {
        self.handle().map_or(Token::NONE, |name| link::begin_with(name, &[]))
    }

    /// Begins a region with components of its own, and with the fields that `fields` gave.
    #[inline(always)]
    pub fn measure<B: Bundle>(&self, fields: Option<Fields>, bundles: &'static Bundles) -> Measured<B> {
        fields.map_or_else(Measured::none, |it| Measured::begin(it.name, self.text(), it.words(), bundles))
    }

    #[inline]
    pub(super) fn text(&self) -> &str {
        match self.text {
            Text::Given(text) => text,
            Text::Function(inner) => self.shown.get_or_init(|| {
                link::protect_host(|| function_name::short_and_full(inner()).0).unwrap_or_default()
            }),
        }
    }

    /// Room for an event's fields, if the event would be recorded.
    #[inline(always)]
    pub fn fields(&self) -> Option<Fields> {
        if link::is_awake() { self.wanted().map(Fields::new) } else { None }
    }

    /// Something that sets the counter, if its value would be recorded.
    #[inline(always)]
    pub fn counter(&self) -> Option<impl FnOnce(f64)> {
        let name = if link::is_awake() { self.wanted()? } else { return None };
        Some(move |value: f64| {
            link::event(Kind::COUNTER, name, &[value.to_bits()]);
        })
    }

    #[inline(never)]
    fn wanted(&self) -> Option<Handle> {
        self.handle().filter(|&name| link::wants(name))
    }

    #[inline(always)]
    pub(super) fn handle(&self) -> Option<Handle> {
        self.handle.get_or(|| self.register())
    }

    #[cold]
    fn register(&self) -> Option<Handle> {
        define(self.category.as_bytes(), || {
            let (text, function) = match self.text {
                Text::Given(text) => (text.into(), String::new()),
                Text::Function(inner) => function_name::short_and_full(inner()),
            };
            (text, Origin { function, file: self.file.into(), line: self.line })
        })
    }
}

/// The name of a call site, while a session runs. `describe` gives its text and its place.
pub fn define(category: &[u8], describe: impl FnOnce() -> (String, Origin)) -> Option<Handle> {
    link::define(|| {
        let (mut text, mut origin) = describe();
        for text in [&mut text, &mut origin.function, &mut origin.file] {
            if text.len() > TEXT_LIMIT {
                link::count(Tally::CUT_TEXTS);
                *text = String::from_utf8_lossy(&text.as_bytes()[..TEXT_LIMIT]).into_owned();
            }
        }
        let origin = (!origin.file.is_empty() || !origin.function.is_empty()).then(|| origin.into());
        Some(Name { text: text.into(), category: link::intern(USER, category)?.id(), origin, quantity: None })
    })
}
