"""What every script checks first. Any Python 3 can run this far."""

import importlib.util
import sys


def require_python() -> None:
    if sys.version_info[:2] != (3, 11):
        sys.exit(
            f"aeddqn-tf needs Python 3.11, the only one that tf-agents installs on; this is {sys.version.split()[0]}.\n"
            "Get it from python.org, or with `uv python install 3.11`, and run this command with python3.11."
        )


def launch(command: str) -> None:
    require_python()
    if not all(importlib.util.find_spec(name) for name in ("aeddqn_tf", "tensorflow")):
        sys.exit(
            "aeddqn-tf is not installed here. Run `python scripts/quickstart.py`, then `source .venv/bin/activate`."
        )
    from aeddqn_tf.cli import main

    sys.exit(main([command, *sys.argv[1:]]))
