//! What a ROCTx or NVTX range says: its text and its fields.
//!
//! Frameworks write ids into the text, so that no two calls have one name. Those become fields here.

use std::borrow::Cow;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;

use super::ranges;
use crate::link;

/// XLA attaches a module's whole source to each of its ranges.
const FIELD_BYTES: usize = 256;
/// What PyTorch's `emit_nvtx` appends to an operator's name, in this order.
const TORCH_KEYS: [&str; 4] = [", seq = ", ", op_id = ", ", sizes = ", ", input_op_ids = "];

#[derive(Default)]
pub struct Label<'a> {
    pub text: Cow<'a, [u8]>,
    pub fields: Attachments,
}

impl<'a> Label<'a> {
    pub fn new(text: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { text: text.into(), fields: Attachments::default() }
    }

    pub fn add(&mut self, key: &[u8], value: Value<'_>) {
        let Some(key) = link::is_listening().then(|| link::intern(USER, key)).flatten() else { return };
        match value {
            Value::Text(text) if text.len() > FIELD_BYTES => {
                let is_inside_a_character = |&end: &usize| text[end] & 0xc0 == 0x80;
                let end = FIELD_BYTES - (1..=FIELD_BYTES).rev().take_while(is_inside_a_character).count();
                self.fields.push(key.id(), Value::Text(&[&text[..end], b"..."].concat()));
            }
            _ => self.fields.push(key.id(), value),
        }
    }

    pub fn mark(self, category: &[u8]) {
        let Self { text, fields } = self.without_ids();
        ranges::mark(category, &text, fields.words());
    }

    pub fn push(self, category: &[u8], domain: usize) -> i32 {
        let Self { text, fields } = self.without_ids();
        ranges::push(domain, category, &text, fields.words())
    }

    pub fn start(self, category: &[u8], id: u64) {
        let Self { text, fields } = self.without_ids();
        ranges::start(id, category, &text, fields.words());
    }

    fn without_ids(mut self) -> Self {
        let text = std::mem::take(&mut self.text);
        let mut add = |key: &str, value: &str| {
            self.add(key.as_bytes(), value.parse().map_or(Value::Text(value.as_bytes()), Value::Int))
        };
        let name =
            str::from_utf8(&text).ok().and_then(|it| xla(it, &mut add).or_else(|| torch(it, &mut add)));
        Self { text: name.map_or(text, |name| name.into_bytes().into()), ..self }
    }
}

/// `Head:#key=value,key=value#`, or without the colon as TensorFlow has it. The compiler's ranges lose their module too, since each has hundreds of passes.
fn xla(text: &str, field: &mut impl FnMut(&str, &str)) -> Option<String> {
    let (head, pairs) = text.strip_suffix('#')?.split_once('#')?;
    let mut is_field = |pair: &str| {
        let is_id = |&(key, value): &(&str, &str)| {
            let is_number = value.starts_with(|it: char| it.is_ascii_digit() || it == '-');
            (key == "id" || key.ends_with("_id")) && is_number || key == "module" && head.starts_with("Xla")
        };
        pair.split_once('=').filter(is_id).map(|(key, value)| field(key, value)).is_some()
    };
    let kept = Vec::from_iter(pairs.split(',').filter(|pair| !is_field(pair)));
    let bare = || head.strip_suffix(':').unwrap_or(head).into();
    Some(if kept.is_empty() { bare() } else { format!("{head}#{}#", kept.join(",")) })
}

/// `aten::mm, seq = 3, op_id = 8, sizes = [[2, 2], [2, 2]]`
fn torch(mut text: &str, field: &mut impl FnMut(&str, &str)) -> Option<String> {
    TORCH_KEYS[..2].iter().find(|key| text.contains(*key))?;
    for key in TORCH_KEYS.into_iter().rev() {
        if let Some((before, value)) = text.split_once(key) {
            field(key.trim_matches([',', ' ', '=']), value);
            text = before;
        }
    }
    Some(text.into())
}
