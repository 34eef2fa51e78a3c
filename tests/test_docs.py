"""The manual's code samples, its output and its links."""

import json
import re

import pytest
from tools import ROOT, TARGET, call

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.S | re.M)


def tree(text):
    """The calls and the indented name in each row of a call tree."""
    return re.findall(r" (\d+)  (.+)$", text, re.M)


@pytest.fixture(scope="module")
def rustc(tmp_path_factory):
    """Compiles a sample against the crates that the workspace has built. Statements get a `main`."""
    build = ["cargo", "build", "--locked", "--workspace", "--lib", "--bins", "--message-format=json"]
    flags = ["--edition=2024", "-Dwarnings", "-Aunused", f"-Ldependency={TARGET}/debug/deps"]
    for message in map(json.loads, call(build, cwd=ROOT).splitlines()):
        if message["reason"] == "compiler-artifact" and message["target"]["kind"] == ["lib"]:
            name = message["target"]["name"]
            flags += [f"--extern={name}={message['filenames'][0]}"] * (name in ("omnitrace", "criterion"))

    def rustc(sample):
        program = tmp_path_factory.mktemp("sample") / "program"
        if "fn main" not in sample:
            sample = f"fn main() -> Result<(), Box<dyn std::error::Error>> {{ {sample} Ok(()) }}"
        call(["rustc", *flags, "--crate-name=program", "-o", program, "-"], input=sample, cwd=ROOT)
        return program

    return rustc


@pytest.mark.parametrize("page", [it for it in PAGES if blocks(it, "rust")], ids=lambda page: page.name)
def test_the_rust_samples_run(rustc, record, page):
    for sample in blocks(page, "rust"):
        record(rustc(sample))


def test_the_readme_shows_what_its_samples_print(rustc, build, omnitrace, record, tmp_path):
    (rust,), (cpp,) = blocks(PAGES[0], "rust"), blocks(PAGES[0], "cpp")
    (tmp_path / "program.cpp").write_text(cpp)
    runs = [record(rustc(rust)), record(omnitrace, "run", "--", build(tmp_path / "program.cpp"))]
    shown = [tree(text) for text in blocks(PAGES[0], "text")[:2]]
    assert [tree(run.stderr) for run in runs] == shown and all(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or f"#-{anchor}\n" in target.read_text().lower().replace("`", "").replace(" ", "-")
