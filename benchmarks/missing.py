"""Prints each of the library's requirements that this Python has no version of, for ``scripts/gpu-check``."""

import importlib.metadata
import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    for requirement in tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]:
        try:
            importlib.metadata.version(re.split(r"[\[>=<]", requirement)[0])
        except importlib.metadata.PackageNotFoundError:
            print(requirement)
