"""What pip calls to build the Python package from the sources. It needs make, cargo and binutils."""

import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from python_wheel import ROOT, STEM, metadata


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    """`--config-settings profile=NAME` chooses another of cargo's profiles."""
    if sys.platform != "linux":
        sys.exit("omnitrace's Python package needs Linux")
    if missing := [it for it in ("make", "cargo", "cc", "objcopy") if not shutil.which(it)]:
        sys.exit(f"building omnitrace needs {', '.join(missing)} on the path; https://rustup.rs has cargo")
    profile = (config_settings or {}).get("profile", "dist")
    with tempfile.TemporaryDirectory() as folder:
        variables = [f"PYTHON={sys.executable}", f"PROFILE={profile}", f"WHEELS={folder}"]
        subprocess.run(["make", "wheel", *variables], cwd=ROOT, check=True)
        (wheel,) = Path(folder).iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: dict[str, str] | None = None
) -> str:
    folder = Path(metadata_directory, f"{STEM}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_bytes(metadata())
    return folder.name


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    """The files that git tracks."""
    path = Path(sdist_directory, f"{STEM}.tar.gz")
    files = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    with tarfile.open(path, "w:gz") as archive:
        for file in filter(None, files):
            archive.add(ROOT / file, f"{STEM}/{file}")
        description = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        description.size = len(metadata())
        archive.addfile(description, io.BytesIO(metadata()))
    return path.name
