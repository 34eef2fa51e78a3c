//! Names that tell functions apart. Each has only as much as that takes, and does not depend on what was sampled.

use addr2line::gimli::constants::{DW_TAG_namespace, DW_TAG_subprogram};
use omnitrace_journal::demangle;

use crate::declarations::Scope;
use crate::shorten;

/// Of the names that start alike, so many on each side are looked at for an overload.
const NEIGHBOURS: usize = 4;

/// `mangled` is a symbol, or a plain name. `others` are lists of the module's mangled names, each in order.
pub fn name(mangled: &str, declaration: &[Scope], others: [&[&str]; 2]) -> String {
    if let Some(outlined) = outlined(mangled, declaration) {
        outlined
    } else if demangle::is_rust(mangled) {
        rust(mangled, declaration, others[0])
    } else if let Some(lambda) = lambda(declaration) {
        lambda
    } else if mangled.starts_with("_Z") {
        cpp(mangled, others)
    } else if declaration.len() > 1 && declaration[0].tag != DW_TAG_subprogram && !mangled.contains("_MOD_") {
        qualified(declaration)
    } else if mangled.contains('<') || mangled.starts_with("operator") {
        shorten::cpp(mangled)
    } else {
        demangle::function(mangled)
    }
}

/// The body of an OpenMP construct.
fn outlined(mangled: &str, declaration: &[Scope]) -> Option<String> {
    let start = ["._omp_fn", ".omp_outlined", ".omp_task_entry"].iter().find_map(|it| mangled.find(it))?;
    let (function, suffix) = mangled.split_at(start);
    let number = suffix.split('.').find_map(|it| it.parse::<u32>().ok()).unwrap_or(0);
    // GCC numbers the constructs of each function, and Clang all that it makes for a file.
    let own = match declaration.last().and_then(|it| it.place).filter(|_| !suffix.starts_with("._omp_fn")) {
        Some((file, line)) => format!("{{omp at {file}:{line}}}"),
        None => format!("{{omp#{number}}}"),
    };
    Some(if function.is_empty() {
        own
    } else {
        format!("{}::{own}", shorten::cpp(&demangle::function(function)))
    })
}

/// The usual mangling has neither a closure's number nor a function's generic arguments.
fn rust(mangled: &str, declaration: &[Scope], symbols: &[&str]) -> String {
    const CLOSURE: &str = "::{{closure}}";
    let name = demangle::function(mangled);
    let Some(own) = declaration.last() else {
        let (stem, symbol) =
            (&mangled[..mangled.rfind("17h").unwrap_or(0)], mangled.split(".llvm").next().unwrap_or(mangled));
        let alike = &symbols[symbols.partition_point(|it| *it < stem)..];
        return match alike
            .get(1)
            .filter(|it| name.ends_with(CLOSURE) && it.starts_with(&format!("{stem}17h")))
        {
            Some(_) => format!("{name} no. {}", alike.partition_point(|it| *it < symbol) + 1),
            None => name,
        };
    };
    let function = name.trim_end_matches(CLOSURE);
    let closures =
        &declaration[declaration.len().saturating_sub((name.len() - function.len()) / CLOSURE.len())..];
    match own.name.find('<') {
        _ if !closures.is_empty() => {
            closures.iter().fold(function.into(), |name, it| name + "::" + &shorten::rust(it.name))
        }
        Some(start) if !name.ends_with('>') => name + &shorten::rust(&own.name[start..]),
        _ => name,
    }
}

fn is_closure_type(scope: &Scope) -> bool {
    ![DW_TAG_subprogram, DW_TAG_namespace].contains(&scope.tag)
        && (scope.name.is_empty() || scope.name.starts_with("<lambda"))
}

fn lambda(declaration: &[Scope]) -> Option<String> {
    let [around @ .., closure, call] = declaration else { return None };
    let (file, line) = call
        .place
        .or(closure.place)
        .filter(|_| call.name.starts_with("operator()") && is_closure_type(closure))?;
    let function = qualified(&around[..around.iter().position(is_closure_type).unwrap_or(around.len())]);
    Some(format!("{function}{}{{lambda at {file}:{line}}}", if function.is_empty() { "" } else { "::" }))
}

fn qualified(scopes: &[Scope]) -> String {
    shorten::cpp(&Vec::from_iter(scopes.iter().map(|it| it.name).filter(|it| !it.is_empty())).join("::"))
}

/// With its parameters, if the module has another function of the name. Overloads differ last, so they are neighbours.
fn cpp(mangled: &str, others: [&[&str]; 2]) -> String {
    let (name, signature) = (demangle::function(mangled), demangle::signature(mangled));
    let is_overload =
        |other: &&&str| demangle::function(other) == name && demangle::signature(other) != signature;
    let has_overload = others.into_iter().any(|names| {
        let at = names.partition_point(|it| *it < mangled);
        names.iter().skip(at.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS + 1).any(|it| is_overload(&it))
    });
    let name = shorten::cpp(if has_overload { &signature } else { &name });
    name.strip_suffix("::operator()").filter(|it| it.ends_with('}')).map_or(name.clone(), Into::into)
}
