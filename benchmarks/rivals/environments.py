"""A virtual environment for each rival, so that none changes the project's own."""

import subprocess
import sys
from pathlib import Path

from benchmarks.cases import WORK


def environment(name: str, requirements: tuple[str, ...]) -> Path:
    """Its Python."""
    folder = WORK.resolve() / f"{name}-environment"
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        create = [sys.executable, "-m", "venv", folder]
        if "torch" in requirements:  # the project's own rule keeps CUDA off machines with no GPU
            makefile = Path(__file__).parents[2] / "Makefile"
            create = ["make", "-f", makefile, f"VENV={folder}", f"{folder}/torch-installed"]
        subprocess.run(create, check=True, stdout=sys.stderr)
        install = [python, "-m", "pip", "install", "-q", "--no-compile", *requirements]
        subprocess.run(install, check=True, stdout=sys.stderr)
        (folder / "ready").touch()
    return python
