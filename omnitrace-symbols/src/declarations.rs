//! Where a function was declared: inside what, and on which line. A symbol does not always say.

use std::sync::Arc;

use addr2line::gimli::{
    self, AttributeValue, DwAt, DwTag, EndianSlice, LittleEndian, UnitOffset, constants::*,
};

pub type Slice = EndianSlice<'static, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Slice>;

/// A damaged file may have a circle of references.
const MOST_REFERENCES: usize = 8;

/// A function, or something that it is declared in.
pub struct Scope {
    pub tag: DwTag,
    /// Empty if it has none.
    pub name: &'static str,
    /// The last part of its file's path, and its line.
    pub place: Option<(&'static str, u64)>,
}

/// From the outermost scope to the function itself.
pub type Declaration = Vec<Scope>;

/// How the entries of one unit nest.
#[derive(Default)]
pub struct Outline {
    /// Each function and scope in order, with the place in this list of the one around it.
    scopes: Vec<(UnitOffset, Option<u32>)>,
    /// The mangled names of the functions that are inlined somewhere, in order.
    pub inlined: Arc<[&'static str]>,
}

fn is_scope(tag: DwTag) -> bool {
    [DW_TAG_subprogram, DW_TAG_namespace, DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type]
        .contains(&tag)
}

/// An entry, and then those that it is an instance or the definition of.
fn origins(
    unit: Unit<'_>,
    offset: UnitOffset,
) -> impl Iterator<Item = gimli::DebuggingInformationEntry<Slice>> {
    let origin = move |entry: &gimli::DebuggingInformationEntry<Slice>| match entry
        .attr_value(DW_AT_abstract_origin)
        .or(entry.attr_value(DW_AT_specification))?
    {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    };
    std::iter::successors(unit.entry(offset).ok(), origin).take(MOST_REFERENCES)
}

fn attribute(unit: Unit<'_>, offset: UnitOffset, name: DwAt) -> Option<AttributeValue<Slice>> {
    origins(unit, offset).find_map(|it| it.attr_value(name))
}

fn text(unit: Unit<'_>, value: AttributeValue<Slice>) -> Option<&'static str> {
    str::from_utf8(unit.attr_string(value).ok()?.slice()).ok()
}

fn place(unit: Unit<'_>, offset: UnitOffset) -> Option<(&'static str, u64)> {
    let line = attribute(unit, offset, DW_AT_decl_line)?.udata_value()?;
    let file = match (attribute(unit, offset, DW_AT_decl_file), &unit.line_program) {
        (Some(AttributeValue::FileIndex(index)), Some(lines)) => {
            lines.header().file(index).map(|it| it.path_name())
        }
        _ => None,
    };
    Some((file.and_then(|it| text(unit, it)?.rsplit('/').next()).unwrap_or("line"), line))
}

impl Outline {
    /// Of a damaged unit, as much as can be read.
    pub fn of(unit: Unit<'_>) -> Self {
        let (mut outline, mut inlined, mut around) =
            (Self::default(), Vec::new(), Vec::<(isize, u32)>::new());
        let Ok(mut entries) = unit.entries_raw(None) else { return outline };
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Ok(kind) = entries.read_abbreviation() else { break };
            let Some(kind) = kind else { continue };
            around.truncate(around.partition_point(|it| it.0 < depth));
            if is_scope(kind.tag()) {
                outline.scopes.push((offset, around.last().map(|it| it.1)));
                around.push((depth, outline.scopes.len() as u32 - 1));
                if kind.attributes().iter().any(|it| it.name() == DW_AT_inline) {
                    inlined.extend(attribute(unit, offset, DW_AT_linkage_name).and_then(|it| text(unit, it)));
                }
            }
            if entries.skip_attributes(kind.attributes()).is_err() {
                break;
            }
        }
        inlined.sort_unstable();
        Self { inlined: inlined.into(), ..outline }
    }

    pub fn declaration(&self, unit: Unit<'_>, function: UnitOffset) -> Option<Declaration> {
        let (mut scopes, mut next) = (Vec::new(), Some(function));
        while let Some(offset) = next.filter(|_| scopes.len() < 4 * MOST_REFERENCES) {
            let declared = origins(unit, offset).last()?;
            let name = attribute(unit, offset, DW_AT_name).and_then(|it| text(unit, it)).unwrap_or_default();
            scopes.push(Scope { tag: declared.tag(), name, place: place(unit, offset) });
            let at = self.scopes.binary_search_by_key(&declared.offset(), |it| it.0).ok()?;
            next = self.scopes[at].1.map(|around| self.scopes[around as usize].0);
        }
        scopes.reverse();
        Some(scopes)
    }
}
