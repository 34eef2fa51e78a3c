//! The fields of spans and events, as attachments.

use std::fmt::Debug;

use omnitrace_core::foreign::{self, Attachments, USER, Value};
use tracing_core::field::{Field, Visit};

pub struct Fields(Attachments);

impl Fields {
    pub fn of(visit: impl FnOnce(&mut Self)) -> Attachments {
        let mut fields = Self(Attachments::default());
        visit(&mut fields);
        fields.0
    }

    fn add(&mut self, field: &Field, value: Value<'_>) {
        if let Some(key) = foreign::intern(USER, field.name().as_bytes()) {
            foreign::push_argument(&mut self.0, key.id(), value);
        }
    }
}

impl Visit for Fields {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, Value::Int(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, Value::Uint(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, Value::Float(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, Value::Bool(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, Value::Text(value.as_bytes()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if let Some(key) = foreign::intern(USER, field.name().as_bytes()) {
            foreign::push_formatted(&mut self.0, key.id(), format_args!("{value:?}"));
        }
    }
}

/// Adds fields in place of those with the same keys, so that a span which records for ever stays small.
pub fn replace(fields: &mut Vec<u64>, new: &[u64]) {
    let mut all = Attachments::default();
    let kept = foreign::decode(fields).filter(|old| foreign::decode(new).all(|it| it.0 != old.0));
    kept.for_each(|(key, value)| all.push(key, value));
    *fields = [all.words(), new].concat();
}
