"""Usage: python_wheel.py STAGE MODULE FOLDER

Packs the Python package, its native module and the staged command and libraries into a wheel in FOLDER.
"""

import base64
import hashlib
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = subprocess.check_output([ROOT / "packaging/version"], text=True).strip()
# On PyPI, `omnitrace` is another project's name.
STEM = f"omnitrace_sdk-{VERSION}"
TAG = f"cp310-abi3-linux_{platform.machine()}"
BRANDS = ("omnitrace", "rocprof-sys")


def metadata() -> bytes:
    fields = [
        "Metadata-Version: 2.4",
        "Name: omnitrace-sdk",
        f"Version: {VERSION}",
        "Summary: A flight recorder for CPU and GPU programs: Perfetto timelines and call-tree profiles",
        "License-Expression: MIT",
        "License-File: LICENSE",
        "Classifier: Typing :: Typed",
        "Requires-Python: >=3.10",
        "Provides-Extra: pandas",
        'Requires-Dist: pandas>=1.5; extra == "pandas"',
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", ""]).encode() + (ROOT / "docs/python.md").read_bytes()


def entry_points() -> bytes:
    commands = [
        "omnitrace",
        *(f"{brand}-{it}" for brand in BRANDS for it in ("run", "sample", "avail", "causal", "instrument")),
    ]
    lines = [f"{command} = _omnitrace.command:main" for command in commands]
    lines += [f"{brand}-python = omnitrace.__main__:main" for brand in BRANDS]
    return "\n".join(["[console_scripts]", *lines, ""]).encode()


def contents(stage: Path, module: Path) -> dict[str, bytes]:
    """The package is an installation too: the command finds the libraries in `lib` beside its `bin`."""
    sources = ROOT / "python"
    kinds = (".py", ".pyi", ".pth", ".typed")
    files = {str(it.relative_to(sources)): it for it in sorted(sources.rglob("*")) if it.suffix in kinds}
    staged = ["bin/omnitrace", f"lib/libomnitrace.so.{VERSION.split('.')[0]}", "lib/libomnitrace-preload.so"]
    staged += [str(it.relative_to(stage)) for it in sorted(stage.glob("include/*/*"))]
    files |= {f"omnitrace/{it}": stage / it for it in staged}
    files |= {"omnitrace/_native.abi3.so": module, f"{STEM}.dist-info/licenses/LICENSE": ROOT / "LICENSE"}
    about = f"Wheel-Version: 1.0\nGenerator: omnitrace\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()
    described = {"METADATA": metadata(), "WHEEL": about, "entry_points.txt": entry_points()}
    return {name: path.read_bytes() for name, path in files.items()} | {
        f"{STEM}.dist-info/{name}": content for name, content in described.items()
    }


def pack(files: dict[str, bytes], path: Path) -> None:
    def row(name: str, content: bytes) -> str:
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        return f"{name},sha256={digest},{len(content)}\n"

    record = f"{STEM}.dist-info/RECORD"
    rows = "".join(row(*it) for it in files.items()) + f"{record},,\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {record: rows.encode()}).items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if content.startswith(b"\x7fELF") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=3)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    stage, module, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{STEM}-{TAG}.whl"
    pack(contents(stage, module), path)
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
