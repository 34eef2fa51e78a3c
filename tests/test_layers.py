"""Imports run one way: between the crates, and between the files of each."""

import functools
import json
import os
import tempfile
from pathlib import Path

import pytest
from imports import cycle, uses
from tools import ROOT, call

# A crate uses only those of earlier rows.
LAYERS = [
    ["omnitrace-journal", "omnitrace-macros", "omnitrace-settings", "omnitrace-sys"],
    ["omnitrace-symbols"],
    ["omnitrace-functions", "omnitrace-recorder", "omnitrace-report"],
    ["omnitrace-core", "omnitrace-analysis"],
    ["omnitrace-capi", "omnitrace-marks"],
    ["omnitrace", "omnitrace-cli", "omnitrace-preload", "omnitrace-python"],
    ["omnitrace-example-service", "omnitrace-tests"],
]
MOST_CRATES = 40


@functools.cache
def packages():
    metadata = json.loads(call(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT))
    return {package["name"]: package for package in metadata["packages"]}


def crate_graph():
    def used(package):
        return {it["name"] for it in package["dependencies"] if it["kind"] != "dev"} & set(packages())

    return {name: used(package) for name, package in packages().items()}


def pulled_by(package):
    """Every crate that a build of the package with its default features compiles, besides itself."""
    tree = ["cargo", "tree", "--locked", "--edges=normal,build", "--prefix=none", "--package", package]
    return {tuple(line.split()[:2]) for line in call(tree, cwd=ROOT).splitlines()[1:]}


def against_the_layers(graph):
    layer = {name: number for number, names in enumerate(LAYERS) for name in names}
    faults = [f"{name} is in no layer" for name in graph if name not in layer]
    return faults or [
        f"{name} uses {other}" for name in graph for other in graph[name] if layer[other] >= layer[name]
    ]


def circle_of_files(root):
    """A cycle in the crate with this root file, as text; or None."""
    files = cycle(uses(root))
    return files and " -> ".join(os.path.relpath(file, root.parent) for file in files)


def test_each_crate_uses_only_the_layers_below_it():
    assert cycle(crate_graph()) is None
    assert against_the_layers(crate_graph()) == []


def test_a_planted_crate_is_found():
    graph = crate_graph()
    assert against_the_layers(graph | {"omnitrace-new": set()}) == ["omnitrace-new is in no layer"]
    graph["omnitrace-journal"].add("omnitrace-report")
    assert "omnitrace-journal uses omnitrace-report" in against_the_layers(graph)
    assert set(cycle(graph)) == {"omnitrace-journal", "omnitrace-report"}


def test_the_facade_pulls_few_crates():
    crates = pulled_by("omnitrace")
    assert "omnitrace-core" in dict(crates) and len(crates) <= MOST_CRATES, sorted(crates)


@pytest.mark.parametrize("package", sorted(packages()))
def test_no_files_use_one_another_in_a_circle(package):
    # A test may mount one of the crate's files, and stand in for what that file imports.
    roots = [Path(it["src_path"]) for it in packages()[package]["targets"] if it["kind"] != ["test"]]
    circles = [f"{root.relative_to(ROOT)}: {circle}" for root in roots if (circle := circle_of_files(root))]
    assert not circles, "\n".join(circles)


@pytest.fixture
def planted(tmp_path):
    """The cycle in a crate where `b.rs` uses `a.rs`, and whose other files are given."""

    def planted(files):
        usual = {
            "lib.rs": "mod a; mod b;",
            "a.rs": "",
            "b.rs": "use crate::a::A; pub struct B; pub fn f() {}",
        }
        for name, source in (usual | files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(source + " pub struct A;" * (name == "a.rs"))
        circle = circle_of_files(tmp_path / "lib.rs")
        return circle and set(circle.split(" -> "))

    return planted


CIRCLES = {
    "use": {"a.rs": "use crate::b::B;"},
    "nested use": {"a.rs": "use {std::io, super::{b::{self, B as C}}};"},
    "use in a function": {"a.rs": "fn g() { use crate::b::f; }"},
    "inline path": {"a.rs": "fn g() { crate::b::f() }"},
    "path after a range": {"a.rs": "fn g() { 0..super::b::f() }"},
    "path after a quote": {"a.rs": "fn g<'x>() { ('\"', crate::b::f(), '\"') }"},
    "imported module": {"a.rs": "use crate::b as c; fn g() { c::f() }"},
    "glob": {"a.rs": "use crate::b::*; fn g() { f() }"},
    "re-export": {"lib.rs": "mod a; mod b; pub use b::B as C;", "a.rs": "use crate::C;"},
    "re-exported glob": {"lib.rs": "mod a; mod b; pub use self::b::*;", "a.rs": "use crate::B;"},
    "named as its module": {
        "lib.rs": "mod a; mod b; pub use b::b;",
        "a.rs": "fn g() { crate::b() }",
        "b.rs": "use crate::a::A; pub fn b() {}",
    },
    "re-export in use": {"a.rs": "pub(crate) use crate::b::B; fn g(_: B) {}"},
    "inline module": {"a.rs": "mod inner { use super::super::b::B; }"},
    "not only for tests": {"a.rs": "#[cfg(not(test))] mod inner { use crate::b::B; }"},
    "macro's body": {"a.rs": "macro_rules! m { () => { $crate::b::f() } }"},
    "macro": {"a.rs": "m!();", "b.rs": "use crate::a::A; macro_rules! m { () => {} }"},
    "macro's item": {"a.rs": "use crate::b::Made;", "b.rs": "use crate::a::A; make! { Made }"},
    "cfg_if": {
        "lib.rs": "mod a; cfg_if::cfg_if! { if #[cfg(x)] { } else { mod b; pub use b::B; } }",
        "a.rs": "use crate::B;",
    },
}
NO_CIRCLES = {
    "comments": "// use crate::b::B;\n/// [`crate::b::B`]\n/* /* */ crate::b::f() */",
    "strings": 'const S: [&str; 2] = ["\\" crate::b::B", r#"" crate::b::B "#];',
    "tests": "#[cfg(test)] mod tests { use crate::b::B; }",
    "pure re-export": "pub use crate::b::B;",
    "another crate": "use other::b::B;",
    "method": "use crate::b::*; fn g(a: A) { a.f() }",
}


@pytest.mark.parametrize("case", CIRCLES)
def test_a_planted_circle_is_found(planted, case):
    assert planted(CIRCLES[case]) == {"a.rs", "b.rs"}


@pytest.mark.parametrize("case", NO_CIRCLES)
def test_what_names_nothing_makes_no_circle(planted, case):
    assert planted({"a.rs": NO_CIRCLES[case]}) is None


def test_a_parent_may_declare_but_not_use_a_child_that_uses_it(planted):
    child = {"a/child.rs": "use super::A; pub fn f() {}"}
    assert planted(child | {"a.rs": "mod child;"}) is None
    assert planted(child | {"a.rs": "mod child; fn g() { child::f() }"}) == {"a.rs", "a/child.rs"}


def test_each_file_that_a_module_may_come_from_counts(planted):
    files = {
        "lib.rs": 'mod a; #[cfg_attr(x, path = "other/c.rs")] mod b;',
        "a.rs": "use crate::b::B;",
        "other/c.rs": "pub struct B;",
    }
    assert planted(files) == {"a.rs", "b.rs"}
    swapped = {"b.rs": "pub struct B;", "other/c.rs": "pub struct B(crate::a::A);"}
    assert planted(files | swapped) == {"a.rs", "other/c.rs"}


def test_no_output_folder_is_taken_for_a_crate():
    folder = Path(tempfile.mkdtemp(prefix="omnitrace-", suffix="-output", dir=ROOT))
    try:
        call(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT)
    finally:
        folder.rmdir()
