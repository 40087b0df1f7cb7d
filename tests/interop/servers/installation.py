"""Installs the real servers under target/, once."""

import shutil
import subprocess
import sys
from pathlib import Path

POM = Path(__file__).resolve().parents[1] / "pom.xml"
TARGET = POM.parents[2] / "target"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
SEAWEEDFS = "seaweedfs=4.18"


def kafka_classpath() -> str:
    folder = TARGET / "interop/kafka"
    command = ["mvn", "--batch-mode", "--quiet", "--file", str(POM), COPY_JARS, f"-DoutputDirectory={folder}"]
    _install(folder, POM.read_text(), command)
    return f"{folder}/*"


def seaweedfs_program() -> Path:
    folder = TARGET / "interop/seaweedfs"
    command = [
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--prefix",
        str(folder),
        "--channel",
        "conda-forge",
        SEAWEEDFS,
    ]
    _install(folder, SEAWEEDFS, command)
    return folder / "bin/weed"


def _install(folder: Path, wanted: str, command: list[str]) -> None:
    receipt = folder / "installed"
    if receipt.exists() and receipt.read_text() == wanted:
        return
    if not shutil.which(command[0]):
        raise RuntimeError(f"`{command[0]}` is needed to install {folder.name}, and is not on PATH")
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(command, check=True, stdout=sys.stderr)
    receipt.write_text(wanted)
