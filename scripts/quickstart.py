"""Create .venv with the pinned dependencies, then train on digits; or, given `test`, run the tests."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from _launch import require_python

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"


def python(*arguments: str) -> None:
    if status := subprocess.call([str(ENVIRONMENT / "bin" / "python"), *arguments]):
        sys.exit(status)


def install() -> None:
    stamp = ENVIRONMENT / "installed"
    wanted = (ROOT / "setup.cfg").read_text() + (ROOT / "constraints.txt").read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing into .venv (about 3 GB, and a few minutes).", flush=True)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
        python(
            "-m",
            "pip",
            "install",
            "-qq",
            "--disable-pip-version-check",
            "-c",
            "constraints.txt",
            "-e",
            ".[dev]",
        )
        stamp.write_text(wanted)


require_python()
if sys.argv[1:2] not in ([], ["install"], ["test"]):
    sys.exit("usage: quickstart.py [install | test [PYTEST OPTIONS]]")
os.chdir(ROOT)
install()
if sys.argv[1:2] == ["test"]:
    python("-m", "pytest", *sys.argv[2:])
elif not sys.argv[1:]:
    python("scripts/train.py")
