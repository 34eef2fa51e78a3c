"""Profiles and config files as XML, as Python's parser reads them."""

import json
import re
from xml.etree import ElementTree

import pytest

CONFIG = """<?xml version="1.0" encoding="utf-8"?>
<timemory_xml>
  <omnitrace>
    <settings>
      <cereal_class_version>2</cereal_class_version>
      <!-- As Omnitrace writes a setting. -->
      <OMNITRACE_OUTPUT_PREFIX>
        <name>output_prefix</name>
        <cmdline size="dynamic"><value0>--omnitrace-output-prefix</value0></cmdline>
        <initial></initial>
        <value>a&amp;b&#45;</value>
      </OMNITRACE_OUTPUT_PREFIX>
      <OMNITRACE_MAX_DEPTH><value>7</value></OMNITRACE_MAX_DEPTH>
      <OMNITRACE_INPUT_PREFIX><value/></OMNITRACE_INPUT_PREFIX>
    </settings>
  </omnitrace>
</timemory_xml>
"""


def decoded(text):
    return re.sub("_x([0-9A-F]{4})_", lambda it: chr(int(it[1], 16)), text or "")


def compare(element, value):
    """Asserts that the element holds the JSON value, and returns the texts in it."""
    if isinstance(value, list):
        value = {f"value{at}": item for at, item in enumerate(value)}
    if isinstance(value, dict):
        assert sorted(decoded(child.tag) for child in element) == sorted(value)
        return [text for child in element for text in compare(child, value[decoded(child.tag)])]
    if isinstance(value, str):
        assert decoded(element.text) == value
        return [value]
    assert json.loads(element.text or "null") == value
    return []


def test_a_profile_has_the_numbers_and_the_names_of_the_json_file(build, record):
    components = ["wall_clock", "thread_cpu_clock"]
    settings = {"enabled": 1, "xml_output": "on", "timemory_components": ",".join(components)}
    run = record(build("tests/c/forwarded.c"), "odd_names", **settings)
    for component in components:
        root = ElementTree.parse(run.file(f"{component}-*.xml")).getroot()
        texts = compare(root, json.loads(run.file(f"{component}-*.json").read_text()))
        assert root.tag == "timemory_xml"
        assert {'<a href="x">&amp;\'', " blanks ", "_x0041_", "]]>", "größe 速"} <= set(texts)
        assert any("[31m" in it for it in texts) and any("return" in it for it in texts)


def test_xml_is_a_profile_format(build, tool):
    run = tool("run", "--profile-format", "xml", "--", build("tests/c/forwarded.c"), "nested")
    assert [it.suffix for it in run.files("wall_clock*")] == [".xml"]
    rows = ElementTree.parse(run.file("wall_clock-*.xml")).findall("timemory/wall_clock/ranks/value0/graph/*")
    assert [it.findtext("entry/laps") for it in rows] == ["1", "2"]


@pytest.mark.parametrize("saved", [CONFIG, CONFIG.replace("\n", "\r\n"), "\ufeff" + CONFIG])
def test_a_config_reads_the_same_however_it_is_saved(tool, tmp_path, saved):
    (tmp_path / "my.xml").write_bytes(saved.encode())
    run = tool("avail", "-S", "-b", "-r", "OUTPUT_PREFIX|MAX_DEPTH", config_file="my.xml")
    assert re.findall("OMNITRACE_(.*)", run.stdout) == ["OUTPUT_PREFIX = a&b-", "MAX_DEPTH = 7"]
    assert run.stderr == ""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<timemory_xml>", '<!DOCTYPE a [<!ENTITY e SYSTEM "other">]><timemory_xml>', "my.xml:2: .*DOCTYPE"),
        ("&amp;", "&e;", "my.xml:11: .*&e; is unknown"),
        ("</omnitrace>", "", "my.xml:1[67]: not XML"),
        (">7<", ">deep<", "my.xml:13: .*MAX_DEPTH.*not valid"),
        ("<settings>", "<a>" * 100, "more than 32 levels"),
    ],
)
def test_a_bad_config_is_refused_with_its_line(tool, tmp_path, old, new, message):
    (tmp_path / "my.xml").write_text(CONFIG.replace(old, new))
    assert re.search(message, tool("run", "-c", "my.xml", "--", "true", status=2).stderr)


def test_a_generated_config_loads_as_what_it_was_written_from(tool, tmp_path):
    given = {"output_prefix": "<a & 'b'>\"", "max_depth": 9}
    tool("avail", "-G", "made/%tag%", "-t", "first", "-F", "json", "xml", **given)
    first = json.loads((tmp_path / "made/first.json").read_text())
    assert given["output_prefix"] in compare(ElementTree.parse(tmp_path / "made/first.xml").getroot(), first)
    tool("avail", "-G", "second.json", config_file="made/first.xml")
    assert json.loads((tmp_path / "second.json").read_text()) == first
    assert "XML cannot hold" in tool("avail", "-G", "bad.xml", output_prefix="a\x01", status=2).stderr
