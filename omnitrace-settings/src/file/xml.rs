//! The XML form: the JSON form's members as elements, inside `timemory_xml`.

use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;
use serde_json::{Map, Value};

use super::json::{self, Entries, Fault};

/// A setting's value is seven elements deep at most.
const DEPTH_LIMIT: usize = 32;

pub fn entries(content: &str) -> Result<Entries, Fault> {
    let mut reader = Reader::from_str(content);
    reader.config_mut().expand_empty_elements = true;
    let document = document(&mut reader).map_err(|error| {
        let before = content.as_bytes().iter().take(reader.buffer_position() as usize);
        (Some(1 + before.filter(|&&it| it == b'\n').count()), format!("not XML: {error}"))
    })?;
    let inside = document.as_object().into_iter().flat_map(Map::values);
    let expected = "expected <timemory_xml><omnitrace><settings><OMNITRACE_KEY><value>...";
    inside.chain([&document]).find_map(json::settings).ok_or((None, expected.into()))
}

/// An element that is being read.
#[derive(Default)]
struct Element {
    name: String,
    text: String,
    children: Vec<(String, Value)>,
}

impl Element {
    fn value(self) -> Value {
        match self.children.first() {
            None => self.text.into(),
            Some((name, _)) if name == "value0" => self.children.into_iter().map(|it| it.1).collect(),
            Some(_) => Value::Object(self.children.into_iter().collect()),
        }
    }
}

fn document(reader: &mut Reader<&[u8]>) -> Result<Value, Box<dyn std::error::Error>> {
    let (mut outer, mut element) = (Vec::new(), Element::default());
    loop {
        match reader.read_event()? {
            Event::Start(_) if outer.len() == DEPTH_LIMIT => Err(format!("more than {DEPTH_LIMIT} levels"))?,
            Event::Start(start) => {
                let name = String::from_utf8_lossy(start.name().as_ref()).into();
                outer.push(std::mem::replace(&mut element, Element { name, ..Element::default() }));
            }
            Event::End(_) => {
                let whole = std::mem::replace(&mut element, outer.pop().unwrap_or_default());
                element.children.push((whole.name.clone(), whole.value()));
            }
            Event::Text(text) => element.text += &text.xml10_content()?,
            Event::CData(text) => element.text += &text.xml10_content()?,
            Event::GeneralRef(reference) => match (reference.resolve_char_ref()?, reference.decode()?) {
                (Some(character), _) => element.text.push(character),
                (None, name) => {
                    element.text += resolve_xml_entity(&name).ok_or(format!("&{name}; is unknown"))?
                }
            },
            Event::DocType(_) => Err("a DOCTYPE and its entities are not read")?,
            Event::Eof if outer.is_empty() => return Ok(element.value()),
            Event::Eof => Err(format!("<{}> is not closed", element.name))?,
            _ => {}
        }
    }
}
