//! Generates the C headers, and fails if the committed ones differ. `UPDATE_HEADERS=1` rewrites them.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use cbindgen::{Builder, Config, DocumentationStyle, Language, Style};

const NOTICE: &str = "Generated from the crate omnitrace-capi by its test `headers`.";

const DIRECT_CALL: &str = "\
/* Spares each call a jump, where the compiler can. */
#ifdef __has_attribute
#if __has_attribute(noplt)
#define OMNITRACE_CALL_ __attribute__((noplt))
#endif
#endif
#ifndef OMNITRACE_CALL_
#define OMNITRACE_CALL_
#endif
";

struct Header {
    name: &'static str,
    module: &'static str,
    about: &'static str,
    includes: &'static [&'static str],
    /// Types that no function of the module mentions.
    types: &'static [&'static str],
    macros: String,
}

fn headers() -> [Header; 4] {
    let spellings = "STRING=CSTR SIZE_T=SIZE_T INT64=INT64 I64=INT64 UINT64=UINT64 U64=UINT64 FLOAT64=FLOAT64 \
        FP64=FLOAT64 VOID_P=VOID_P PTR=VOID_P INT32=INT32 I32=INT32 UINT32=UINT32 U32=UINT32 FLOAT32=FLOAT32 \
        FP32=FLOAT32 INT16=INT16 I16=INT16 UINT16=UINT16 U16=UINT16";
    let spellings = spellings
        .split(' ')
        .map(|pair| format!("#define OMNITRACE_{}\n", pair.replace('=', " OMNITRACE_VALUE_")));
    [
        Header {
            name: "categories.h",
            module: "categories.rs",
            about: "Categories and annotations.",
            includes: &["stddef.h", "stdint.h"],
            types: &["omnitrace_category_t", "omnitrace_annotation_type_t", "omnitrace_annotation_t"],
            macros: format!(
                "/* Shorter names for the annotation types. */\n{}",
                String::from_iter(spellings)
            ),
        },
        Header {
            name: "types.h",
            module: "types.rs",
            about: "Result codes and the callback table.",
            includes: &["categories.h"],
            types: &[
                "omnitrace_user_error_t",
                "omnitrace_user_configure_mode_t",
                "omnitrace_user_callbacks_t",
            ],
            macros: format!(
                "{DIRECT_CALL}\n/* An empty callback table. */\n#define OMNITRACE_USER_CALLBACKS_INIT {{ {} }}\n",
                ["NULL"; 10].join(", ")
            ),
        },
        Header {
            name: "user.h",
            module: "user.rs",
            about: "Omnitrace's user API. Each call returns an omnitrace_user_error_t.",
            includes: &["categories.h", "types.h"],
            types: &[],
            macros: String::new(),
        },
        Header {
            name: "omnitrace.h",
            module: "direct.rs",
            about: "The direct calls. Those that return an int return an omnitrace_user_error_t.",
            includes: &["stdbool.h", "categories.h", "types.h"],
            types: &[],
            macros: format!(
                "#define OMNITRACE_VERSION_MAJOR {}\n#define OMNITRACE_VERSION_MINOR {}\n#define OMNITRACE_VERSION_PATCH {}\n\
                 #define OMNITRACE_VERSION_STRING \"{}\"\n\
                 #define OMNITRACE_VERSION \\\n  (10000 * OMNITRACE_VERSION_MAJOR + 100 * OMNITRACE_VERSION_MINOR + OMNITRACE_VERSION_PATCH)\n\n\
                 /* The value of a static omnitrace_region_t. */\n\
                 #define OMNITRACE_REGION_INIT(name, category) {{ NULL, name, category, NULL, __FILE__, __LINE__ }}\n",
                env!("CARGO_PKG_VERSION_MAJOR"),
                env!("CARGO_PKG_VERSION_MINOR"),
                env!("CARGO_PKG_VERSION_PATCH"),
                env!("CARGO_PKG_VERSION"),
            ),
        },
    ]
}

fn guard(prefix: &str, name: &str) -> String {
    format!("{prefix}_{}_", name.replace('.', "_").to_uppercase())
}

fn generate(header: &Header) -> String {
    let mut config = Config::default();
    let (ours, system): (Vec<_>, Vec<_>) =
        header.includes.iter().map(|&it| it.to_owned()).partition(|it| !it.starts_with("std"));
    (config.includes, config.sys_includes, config.no_includes) = (ours, system, true);
    (config.language, config.style, config.cpp_compat) = (Language::C, Style::Tag, true);
    (config.usize_is_size_t, config.documentation_style, config.line_length) =
        (true, DocumentationStyle::C99, 110);
    config.header = Some(format!("/* {}\n * {NOTICE} */", header.about));
    config.include_guard = Some(guard("OMNITRACE", header.name));
    config.after_includes =
        Some(format!("\n{}", header.macros.trim_end())).filter(|_| !header.macros.is_empty());
    config.function.prefix = Some("OMNITRACE_CALL_".into());
    config.export.include = header.types.iter().map(|&name| name.into()).collect();
    let renamed = [
        ("Category", "omnitrace_category_t"),
        ("ConfigureMode", "omnitrace_user_configure_mode_t"),
        ("AtomicU32", "uint32_t"),
        (
            "omnitrace_annotation",
            if header.name == "types.h" { "omnitrace_annotation_t" } else { "omnitrace_annotation" },
        ),
    ];
    config.export.rename = renamed.into_iter().map(|(from, to)| (from.into(), to.into())).collect();
    let mut text = Vec::new();
    Builder::new()
        .with_config(config)
        .with_src(Path::new("src").join(header.module))
        .generate()
        .unwrap()
        .write(&mut text);
    String::from_utf8(text).unwrap()
}

/// The same header under the names of rocprofiler-systems: a macro for each name that it declares.
fn respell(name: &str, text: &str, includes: &[&str], known: &mut BTreeSet<String>) -> String {
    let guard = guard("ROCPROFSYS", name);
    let mut out = format!("/* omnitrace/{name} under the names of rocprofiler-systems.\n * {NOTICE} */\n\n");
    write!(out, "#ifndef {guard}\n#define {guard}\n\n#include \"../omnitrace/{name}\"\n").unwrap();
    for include in includes.iter().filter(|include| !include.starts_with("std")) {
        writeln!(out, "#include \"{include}\"").unwrap();
    }
    out.push('\n');
    let code = text.lines().filter(|line| !line.trim_start().starts_with(['/', '*']));
    for word in code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')) {
        let alias = word.replace("omnitrace_", "rocprofsys_").replace("OMNITRACE_", "ROCPROFSYS_");
        if alias != word && !word.ends_with('_') && known.insert(word.into()) {
            writeln!(out, "#define {alias} {word}").unwrap();
        }
    }
    out + "\n#endif\n"
}

#[test]
fn the_committed_headers_are_the_generated_ones() {
    let (mut files, mut known) = (Vec::new(), BTreeSet::new());
    for header in headers() {
        let text = generate(&header);
        if header.name != "omnitrace.h" {
            files.push((
                format!("rocprofiler-systems/{}", header.name),
                respell(header.name, &text, header.includes, &mut known),
            ));
        }
        files.push((format!("omnitrace/{}", header.name), text));
    }
    for (name, text) in files {
        let path = Path::new("../include").join(&name);
        if std::env::var_os("UPDATE_HEADERS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap() == text,
            "include/{name} is out of date: run this test with UPDATE_HEADERS=1"
        );
    }
}
