import re
import runpy
import shlex
import sys
from pathlib import Path

from aeddqn_tf.cli import main

ROOT = Path(__file__).parents[1]


def test_the_guides_commands_lead_to_the_right_answer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    patient = {"on_thyroxine": "no", "TSH": "25", "T3": "1.1", "T4": "40"}
    monkeypatch.setattr("builtins.input", lambda prompt: patient[prompt.removesuffix(" = ")])
    for program, *arguments in map(
        shlex.split, re.findall(r"^(?:python|aeddqn) .*", (ROOT / "docs/guide.md").read_text(), re.M)
    ):
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(str(ROOT / arguments[0]))
        else:
            assert main(arguments) == 0
    assert "Answer: hypothyroid" in capsys.readouterr().out
