//! A copy of a binary that loads our libraries first, and tells them what to do. Its code stays as it is.
//!
//! It gets one more segment, with a longer dynamic section and table of strings. The segment's header takes the place of
//! one that the loader can do without.

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, Object, elf, pod};

use crate::binary::{Binary, Elf, Unfit};

/// The tag of a dynamic entry whose string is a setting, as `KEY=value`.
pub const SETTING: usize = 0x6f6d_6e69;
/// The same for a variable that the environment gets, unless it has it.
pub const VARIABLE: usize = SETTING + 1;

type Segment = elf::ProgramHeader64<LE>;

/// The copy. `additions` are its new entries with their strings, after those for the `libraries`.
pub fn with_libraries(
    binary: &Binary,
    libraries: &[String],
    additions: &[(usize, String)],
) -> Result<Vec<u8>, Unfit> {
    let file = binary.parse()?;
    let (mut strings, mut entries) = dynamic_section(binary, &file, libraries, additions)?;
    let mut segments = file.elf_program_headers().to_vec();
    let loaded = segments.iter().filter(|it| it.p_type(LE) == elf::PT_LOAD);
    let page = if cfg!(target_arch = "x86_64") { 1 << 12 } else { 1 << 16 };
    let end = loaded.map(|it| it.p_vaddr(LE).saturating_add(it.p_memsz(LE))).max().filter(|it| it >> 48 == 0);
    let address = end.ok_or_else(|| Unfit::damaged("it has no sound segment"))?.next_multiple_of(page);
    let offset = (binary.bytes.len() as u64).next_multiple_of(page);
    let (entries_size, strings_size) = (16 * entries.len() as u64, strings.len() as u64);
    for [tag, value] in &mut entries {
        match elf::DynamicTag(*tag as i64) {
            elf::DT_STRTAB => *value = address + entries_size,
            elf::DT_STRSZ => *value = strings_size,
            _ => {}
        }
    }

    let place = |segment: &mut Segment, size| {
        segment.p_flags.set(LE, elf::PF_R | elf::PF_W);
        segment.p_offset.set(LE, offset);
        [&mut segment.p_vaddr, &mut segment.p_paddr].into_iter().for_each(|it| it.set(LE, address));
        [&mut segment.p_filesz, &mut segment.p_memsz].into_iter().for_each(|it| it.set(LE, size));
    };
    let mut added = segments.remove(spare_segment(&file)?);
    place(&mut added, entries_size + strings_size);
    added.p_type.set(LE, elf::PT_LOAD);
    added.p_align.set(LE, page);
    segments.iter_mut().filter(|it| it.p_type(LE) == elf::PT_DYNAMIC).for_each(|it| place(it, entries_size));
    segments
        .insert(segments.iter().rposition(|it| it.p_type(LE) == elf::PT_LOAD).map_or(0, |it| it + 1), added);

    // Debuggers and linkers go by the sections.
    let mut sections = Vec::from_iter(file.elf_section_table().iter().copied());
    if let Some(dynamic) = sections.iter().position(|it| it.sh_type(LE) == elf::SHT_DYNAMIC) {
        let its_strings = sections[dynamic].sh_link(LE) as usize;
        for (at, start, size) in [(dynamic, 0, entries_size), (its_strings, entries_size, strings_size)] {
            sections[at].sh_addr.set(LE, address + start);
            sections[at].sh_offset.set(LE, offset + start);
            sections[at].sh_size.set(LE, size);
        }
    }

    let (mut copy, header) = (binary.bytes.to_vec(), file.elf_header());
    for (at, table) in [
        (header.e_phoff(LE), pod::bytes_of_slice(&segments)),
        (header.e_shoff(LE), pod::bytes_of_slice(&sections)),
    ] {
        copy[at as usize..][..table.len()].copy_from_slice(table);
    }
    copy.resize(offset as usize, 0);
    copy.extend(entries.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
    copy.append(&mut strings);
    Ok(copy)
}

/// The new strings, and the new tags with their values.
fn dynamic_section(
    binary: &Binary,
    file: &Elf,
    libraries: &[String],
    additions: &[(usize, String)],
) -> Result<(Vec<u8>, Vec<[u64; 2]>), Unfit> {
    let (table, sections) = (file.elf_dynamic_table()?, file.elf_section_table());
    if table.iter().any(|it| it.tag.0 as usize == SETTING) {
        return Err(Unfit::new("is instrumented already; start from the original"));
    }
    let (_, old_strings) =
        sections.dynamic(LE, file.data())?.ok_or_else(|| Unfit::damaged("it has no dynamic section"))?;
    let mut strings = sections.section(old_strings)?.data(LE, file.data())?.to_vec();
    let mut entry = |tag: i64, text: &[u8]| {
        let start = strings.len() as u64;
        strings.extend(text.iter().chain(&[0]));
        [tag as u64, start]
    };
    let mut entries = Vec::from_iter(libraries.iter().map(|it| entry(elf::DT_NEEDED.0, it.as_bytes())));
    let home = binary.real_path().parent().unwrap_or(binary.real_path()).to_string_lossy();
    for old in table.iter().take_while(|it| it.tag != elf::DT_NULL) {
        let is_path = [elf::DT_RPATH, elf::DT_RUNPATH].contains(&old.tag);
        let path = is_path.then(|| str::from_utf8(table.string(old).ok()?).ok()).flatten();
        entries.push(match path.filter(|it| it.contains("ORIGIN")) {
            // The copy must find its libraries from another folder too.
            Some(path) => {
                let from_home = path.replace("${ORIGIN}", &home).replace("$ORIGIN", &home);
                entry(old.tag.0, format!("{path}:{from_home}").as_bytes())
            }
            None => [old.tag.0 as u64, old.val],
        });
    }
    entries.extend(additions.iter().map(|(tag, text)| entry(*tag as i64, text.as_bytes())));
    entries.push([0, 0]);
    Ok((strings, entries))
}

/// A note that another header repeats; else any but that of a copy of the SDK; else the wish for read-only relocations.
fn spare_segment(file: &Elf) -> Result<usize, Unfit> {
    use object::ObjectSection;
    let (segments, ours) =
        (file.elf_program_headers(), file.section_by_name(".note.omnitrace").map(|it| it.address()));
    let properties =
        segments.iter().find(|it| it.p_type(LE) == elf::PT_GNU_PROPERTY).map(|it| it.file_range(LE));
    let is_note = |it: &Segment| {
        it.p_type(LE) == elf::PT_NOTE
            && ours.is_none_or(|ours| ours.wrapping_sub(it.p_vaddr(LE)) >= it.p_memsz(LE))
    };
    (segments.iter().position(|it| is_note(it) && Some(it.file_range(LE)) == properties))
        .or_else(|| segments.iter().position(is_note))
        .or_else(|| segments.iter().position(|it| it.p_type(LE) == elf::PT_GNU_RELRO))
        .ok_or_else(|| Unfit::new("has no room for another segment; `omnitrace run --functions` needs none"))
}
