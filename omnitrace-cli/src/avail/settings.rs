//! The list of settings, for the docs.

use std::fmt::{Result, Write};

use omnitrace_settings::{PREFIX, Setting};

fn groups<'a>(chosen: &'a [&'a Setting]) -> impl Iterator<Item = &'a [&'a Setting]> {
    chosen.chunk_by(|a, b| a.group == b.group)
}

pub fn markdown(out: &mut String, chosen: &[&Setting]) -> Result {
    writeln!(
        out,
        "# Settings\n\nEach key takes the prefix `{PREFIX}`. [Configuration](configuration.md) says where"
    )?;
    writeln!(out, "settings come from. This page is the output of `omnitrace avail --markdown`.")?;
    for group in groups(chosen) {
        writeln!(out, "\n## {}\n\n| Key | Default | Meaning | Values |\n|---|---|---|---|", group[0].group)?;
        for setting in group {
            let aliases = String::from_iter(setting.aliases.iter().map(|alias| format!(", `{alias}`")));
            let default =
                if setting.default.is_empty() { String::new() } else { format!("`{}`", setting.default) };
            writeln!(
                out,
                "| `{}`{aliases} | {default} | {} | {} |",
                setting.key,
                setting.about(),
                setting.expected()
            )?;
        }
    }
    Ok(())
}
