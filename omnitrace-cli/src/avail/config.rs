//! Config files that load as the settings that they were written from.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use omnitrace_report::{write_xml, xml_text};
use omnitrace_settings::{ALL, PREFIX, Setting, Settings};
use serde_json::{Map, Value, json};

use super::rows::meaning;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Form {
    #[value(alias = "cfg", alias = "text")]
    Txt,
    Json,
    Xml,
}

/// With several forms, each file gets its own extension.
pub fn write(path: &Path, forms: &[Form], force: bool, settings: &Settings) -> Result<()> {
    let named = path.extension().and_then(|it| clap::ValueEnum::from_str(it.to_str()?, true).ok());
    let implied = [named.unwrap_or(Form::Txt)];
    for form in if forms.is_empty() { &implied } else { forms } {
        let (content, extension) = match form {
            Form::Txt => (text(settings)?, "cfg"),
            Form::Json => (format!("{:#}\n", json(settings)), "json"),
            Form::Xml => (xml(settings)?, "xml"),
        };
        let path = if forms.len() > 1 { path.with_extension(extension) } else { path.into() };
        path.parent().map(std::fs::create_dir_all);
        match if force { File::create(&path) } else { File::create_new(&path) } {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{} exists; --force replaces it", path.display())
            }
            file => file
                .and_then(|mut file| file.write_all(content.as_bytes()))
                .with_context(|| format!("cannot write {}", path.display()))?,
        }
        crate::stderr::say(format_args!("wrote {}", path.display()));
    }
    Ok(())
}

/// The files that these came from are not needed again.
fn written() -> impl Iterator<Item = &'static Setting> {
    ALL.iter().filter(|setting| !["CONFIG_FILE", "SUPPRESS_CONFIG"].contains(&setting.key))
}

fn text(settings: &Settings) -> Result<String> {
    let mut out = String::from("# Settings of omnitrace. An empty value means the default.\n");
    for setting in written() {
        let value = settings.text(setting);
        if value.contains(['"', '\n', '\r']) || value.split('$').skip(1).any(|rest| !rest.starts_with("env{"))
        {
            bail!(
                "the text form cannot hold {PREFIX}{}={value:?}; use a name that ends in .json",
                setting.key
            );
        }
        let quote = if value.contains([' ', '#', '\'']) { "\"" } else { "" };
        let line = format!("{PREFIX}{} = {quote}{value}{quote}", setting.key);
        out += &format!("\n# {}\n{}\n", meaning(setting), line.trim_end());
    }
    Ok(out)
}

fn json(settings: &Settings) -> Value {
    let entry = |setting: &Setting| {
        (
            format!("{PREFIX}{}", setting.key),
            json!({ "description": meaning(setting), "value": settings.text(setting) }),
        )
    };
    json!({ "omnitrace": { "settings": Map::from_iter(written().map(entry)) } })
}

fn xml(settings: &Settings) -> Result<String> {
    if let Some((key, value)) =
        written().map(|it| (it.key, settings.text(it))).find(|it| xml_text(it.1) != it.1)
    {
        bail!("XML cannot hold {PREFIX}{key}={value:?}; use a name that ends in .json");
    }
    let mut out = Vec::new();
    write_xml(&mut out, &json(settings))?;
    Ok(String::from_utf8(out)?)
}
