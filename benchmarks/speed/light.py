"""Using a model, beside release 0.1.0 and tf-agents' PolicySaver. Each release trains its own, on default settings."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aeddqn_tf
from aeddqn_tf.inference.runtime import SoFar
from aeddqn_tf.serving.case import Case
from aeddqn_tf.serving.versions import find_version, read_runtime
from benchmarks.runs import REPEATS, table
from benchmarks.speed.timing import Table, made_up, median_of, medians, run_program

TRAINING_ROWS, CASES = 2_000, 100
COMMAND = "import sys, aeddqn_tf.cli; sys.exit(aeddqn_tf.cli.main())"
ACQUIRE = """
import json, statistics, sys, time, aeddqn_tf
model, cases, seconds, bought = aeddqn_tf.load(sys.argv[1]), json.load(sys.stdin), [], []
for case in cases * 3:
    start = time.perf_counter()
    bought.append(len(model.acquire(case.get).features))
    seconds.append(time.perf_counter() - start)
print(statistics.mean(seconds[len(cases):]), statistics.mean(bought))
"""


class Release:
    def __init__(self, python: list[str], folder: Path) -> None:
        self._python, self.run, self.export = python, folder / "run", folder / "model"

    def train(self, *options: Any) -> None:
        if not self.export.exists():
            line = self._command("train", *options, "--out", self.run, "--export-dir", self.export)
            subprocess.run(line, stdout=sys.stderr, check=True)

    def first_question(self) -> float:
        start, printed = time.perf_counter(), b""
        with subprocess.Popen(self._command("ask", self.export), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ask:
            while not printed.endswith(b" = "):
                if not (ask.stdout and (letter := ask.stdout.read(1))):
                    raise RuntimeError(f"ask put no question: {printed.decode()}")
                printed += letter
            ask.kill()
            return time.perf_counter() - start

    def ask_bytes(self, features: int) -> int:
        """For a whole case. With every value unknown, it takes the most steps."""
        return run_program(self._command("ask", self.export), typed="\n" * features)[1]

    def predict(self, rows: Path) -> float:
        start = time.perf_counter()
        subprocess.run(self._command("predict", self.export, rows), stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start

    def acquire(self, cases: list[dict]) -> list[float]:
        """The mean seconds and purchases of a case."""
        line = [*self._python, "-c", ACQUIRE, str(self.export)]
        return list(map(float, subprocess.check_output(line, input=json.dumps(cases), text=True).split()))

    def _command(self, *arguments: Any) -> list[str]:
        return [*self._python, "-c", COMMAND, *map(str, arguments)]


def steps(ours: Release, case: dict) -> list[float]:
    """PolicySaver's action, our choice of the next order, and our whole step. One value is known."""
    from benchmarks.speed.inference import saved_action

    model, action = aeddqn_tf.load(ours.export), saved_action(ours.run)
    known = Case(model.description, {name: case[name] for name in model.features[:1]})
    runtime, terms = read_runtime(find_version(ours.export), model.description), model.terms()
    inputs = known.numbers[None], known.unavailable[None], SoFar(0, 0), terms.price, terms.max_cost
    return medians(action, lambda: runtime.order(*inputs), lambda: model.step(known))


def measure(
    released_python: Path, data: Path | None, label: str, rows: int, out: Path, repeats: int = REPEATS
) -> Table:
    out.mkdir(parents=True, exist_ok=True)
    frame = pd.read_csv(data / "train.csv") if data else made_up(TRAINING_ROWS)
    frame.to_csv(out / "train.csv", index=False)
    (out / "settings.toml").write_text("[evaluation]\nbaselines = false")
    options = ["--dataset", out / "train.csv", "--label", label, "--config", out / "settings.toml"]
    options += ["--costs", data / "costs.csv"] if data and (data / "costs.csv").exists() else []
    # -I keeps this checkout off the released program's path.
    both = ours, _ = (
        Release([sys.executable], out / "ours"),
        Release([str(released_python), "-I"], out / "released"),
    )
    for release in both:
        release.train(*options)

    header, *lines = frame.drop(columns=label).to_csv(index=False).splitlines()
    small, large = out / "small.csv", out / "large.csv"
    for path, count in ((small, 1_000), (large, rows)):
        drawn = np.random.default_rng(0).integers(len(lines), size=count).tolist()
        path.write_text("\n".join([header, *(lines[row] for row in drawn), ""]), "utf-8")
    cases = json.loads(pd.read_csv(small, nrows=CASES).to_json(orient="records"))

    def row(title: str, figures: Sequence[float], unit: str, per_unit: float = 1) -> list[str]:
        new, old = figures
        return [title, *(f"{float(f'{x / per_unit:.3g}'):g} {unit}" for x in figures), f"{old / new:.1f}x"]

    def in_turn(measure: Callable[[Release], Any]) -> list:
        return median_of(lambda: [measure(release) for release in both], repeats)

    (new, bought), (old, old_bought) = in_turn(lambda release: release.acquire(cases))
    action, order, step = steps(ours, cases[0])
    return [
        ["Against release 0.1.0, or `PolicySaver`", "Ours", "Theirs", "Ratio"],
        row("`ask` to its first question", in_turn(Release.first_question), "s"),
        row("Peak memory of `ask`", in_turn(lambda release: release.ask_bytes(frame.shape[1])), "MB", 1e6),
        row("`predict` on 1,000 rows, the whole process", in_turn(lambda release: release.predict(small)), "s"),
        row(f"`predict` on {rows:,} rows", in_turn(lambda release: release.predict(large)), "s"),
        row(f"`acquire` on one case: {bought:.1f} purchases against {old_bought:.1f}", (new, old), "ms", 1e-3),
        row("One step, against `PolicySaver`: the next order", (order, action), "ms", 1e-3),
        row("The same with the answer and its warnings: `Model.step`", (step, action), "ms", 1e-3),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("released", type=Path, help="the Python of an environment that has release 0.1.0")
    parser.add_argument("--data", type=Path, help="a folder with train.csv, and perhaps costs.csv (default: made up)")
    parser.add_argument("--label", default="y")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large input, drawn from the table")
    parser.add_argument("--out", type=Path, help="keep the models here, and use them again (default: train anew)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        header, *rows = measure(
            options.released, options.data, options.label, options.rows, options.out or Path(scratch)
        )
    table(header, rows)
