//! Puts the page's style, its modules and its data into one file.
//!
//! The data is gzipped JSON in Base64, so no name can end its element. The modules stay as they are written: an import map
//! gives each as a `data:` URL, under `page/` and its path.

use std::io::{Result, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use include_dir::{Dir, DirEntry, include_dir};
use serde::Serialize;
use serde_json::{Map, Value, json};

const HEAD: &str = include_str!("../../../page/head.html");
const STYLE: &str = include_str!("../../../page/style.css");
static MODULES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/page/script");

/// `page/script/data.js` says what the data may be.
pub fn write(out: &mut dyn Write, data: &impl Serialize) -> Result<()> {
    let mut imports = Map::new();
    add_modules(&MODULES, &mut imports);
    let imports = json!({ "imports": imports });
    write!(out, "{HEAD}<style>{STYLE}</style>\n<script type=\"importmap\">{imports}</script>\n")?;
    write!(out, "<script id=\"data\" type=\"application/gzip\">")?;
    {
        let packed = GzEncoder::new(EncoderWriter::new(&mut *out, &STANDARD), Compression::new(4));
        let mut buffered = std::io::BufWriter::new(packed);
        serde_json::to_writer(&mut buffered, data)?;
        buffered.into_inner().map_err(|it| it.into_error())?.finish()?.finish()?;
    }
    writeln!(out, "</script>\n<script type=\"module\">import \"page/main.js\";</script>")
}

fn add_modules(folder: &Dir<'_>, imports: &mut Map<String, Value>) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(inner) => add_modules(inner, imports),
            DirEntry::File(file) => {
                let url = format!("data:text/javascript;base64,{}", STANDARD.encode(file.contents()));
                imports.insert(format!("page/{}", file.path().display()), url.into());
            }
        }
    }
}
