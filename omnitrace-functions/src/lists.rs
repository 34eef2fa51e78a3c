//! The lists of available, instrumented and excluded functions, under Omnitrace's names.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::function::{Function, Reason};
use crate::plan::Plan;
use crate::selection::Selection;

/// One of the lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// Every function.
    Available,
    /// Those that are patched.
    Instrumented,
    /// The others.
    Excluded,
    /// Those of them that share code with another.
    Overlapping,
}

impl List {
    /// Each with its name.
    pub const ALL: [(Self, &str); 4] = [
        (Self::Available, "available"),
        (Self::Instrumented, "instrumented"),
        (Self::Excluded, "excluded"),
        (Self::Overlapping, "overlapping"),
    ];

    /// Whether a function is in it.
    pub fn has(self, function: &Function) -> bool {
        match self {
            Self::Available => true,
            Self::Instrumented => function.patch.is_ok(),
            Self::Excluded => function.patch.is_err(),
            Self::Overlapping => function.patch == Err(Reason::Overlaps),
        }
    }
}

/// A function as the lists show it.
pub struct Row<'a> {
    /// Its binary's file name, as one line.
    pub module: String,
    /// Its region's name, as one line.
    pub name: String,
    /// The rest.
    pub function: &'a Function,
}

fn one_line(text: String) -> String {
    let plain = |it: char| if it.is_control() { it.escape_default().collect() } else { it.to_string() };
    if text.contains(char::is_control) { text.chars().map(plain).collect() } else { text }
}

/// One for each function of the plan.
pub fn rows<'a>(plan: &'a Plan, selection: &'a Selection) -> impl Iterator<Item = Row<'a>> {
    let module = one_line(plan.file_name().into());
    plan.functions.iter().map(move |function| Row {
        module: module.clone(),
        name: one_line(selection.label(function, &plan.path)),
        function,
    })
}

/// The file appears when it is whole, since the ranks of a job may all write it.
pub(crate) fn replace(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let nanoseconds = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
    let draft = path.with_extension(format!("{}-{nanoseconds}", std::process::id()));
    let mut file = BufWriter::with_capacity(1 << 16, File::create(&draft)?);
    let written = fill(&mut file).and_then(|()| file.flush()).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Writes each list into the folder, as text or JSON or both.
pub fn write(folder: &Path, rows: &[Row], as_text: bool, as_json: bool) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (list, name) in List::ALL {
        let listed = || rows.iter().filter(|it| list.has(it.function));
        if as_text {
            let width = listed().map(|it| it.module.len()).max().unwrap_or(0).max("Module".len());
            replace(&folder.join(format!("{name}.txt")), |out| text(out, listed(), width))?;
        }
        if as_json {
            replace(&folder.join(format!("{name}.json")), |out| {
                json(out, name, listed().map(|it| (it, None)))
            })?;
        }
    }
    Ok(())
}

fn text<'a>(out: &mut impl Write, rows: impl Iterator<Item = &'a Row<'a>>, width: usize) -> io::Result<()> {
    writeln!(out, "StartAddress  AddressRange  #Instructions  {:width$}  Function", "Module")?;
    for Row { module, name, function } in rows {
        let Function { start, size, instructions, .. } = function;
        write!(out, "{start:#12x}  {size:12}  {instructions:13}  {module:width$}  {name}")?;
        match function.patch {
            Ok(_) => writeln!(out)?,
            Err(reason) => writeln!(out, "  # {reason}")?,
        }
    }
    Ok(())
}

/// A row can come with whether it has run.
pub(crate) fn json<'a>(
    out: &mut impl Write,
    list: &str,
    rows: impl Iterator<Item = (&'a Row<'a>, Option<bool>)>,
) -> io::Result<()> {
    write!(out, "{{\"omnitrace\": {{\"{list}\": [")?;
    for (at, (Row { module, name, function }, ran)) in rows.enumerate() {
        let Function { start, size, instructions, .. } = function;
        write!(out, "{}\n{{\"module\": ", if at == 0 { "" } else { "," })?;
        serde_json::to_writer(&mut *out, module)?;
        write!(out, ", \"function\": ")?;
        serde_json::to_writer(&mut *out, name)?;
        write!(
            out,
            ", \"start_address\": {start}, \"address_range\": {size}, \"num_instructions\": {instructions}"
        )?;
        if let Err(reason) = function.patch {
            write!(out, ", \"reason\": ")?;
            serde_json::to_writer(&mut *out, &reason.to_string())?;
        }
        ran.map_or(Ok(()), |ran| write!(out, ", \"ran\": {ran}"))?;
        write!(out, "}}")?;
    }
    writeln!(out, "\n]}}}}")
}
