"""The tables, and the files from which each is trained."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.data.splits import hold_out
from benchmarks import problems

Frames = tuple[pd.DataFrame, pd.DataFrame]  # Training rows, and test rows. Every seed has the same.

TINY_ROWS = 120
# The pixels of Norcliffe et al. 2025, counted row by row.
MNIST_PIXELS = "153 154 210 211 243 269 271 295 327 348 350 375 405 409 427 430 461 514 543 655"
FASHION_PIXELS = "10 38 121 146 202 246 248 341 343 362 406 434 454 490 546 574 580 602 742 770"


@dataclass(frozen=True)
class Table:
    label: str
    read: Callable[[Path], Frames]  # From the data folder.
    real: bool = True
    id_column: str | None = None
    costs: str | tuple[float, ...] | None = None  # A file in the data folder, or one for each column.
    class_weights: str | None = None
    mistake_costs: str | None = None  # The text of the file.
    peers: bool = True  # Whether CEGB and the ordinary models are run.
    terms: list[dict[str, float]] = field(default_factory=list)  # Further terms at which the agent is shown.
    sefa: tuple[float, float] | None = None  # SEFA's score and the best other method's, both second-hand.


@dataclass(frozen=True)
class Files:
    """A table as `aeddqn train` takes it."""

    table: Table
    folder: Path
    costs: Path | None

    @property
    def options(self) -> list[str]:
        options = {
            "--dataset": self.folder / "train.csv",
            "--test": self.folder / "test.csv",
            "--label": self.table.label,
            "--id": self.table.id_column,
            "--costs": self.costs,
            "--class-weights": self.table.class_weights,
            "--mistake-costs": self.table.mistake_costs and self.folder / "mistakes.csv",
        }
        return [f"{option}={value}" for option, value in options.items() if value]


def write_files(table: Table, data: Path, folder: Path, tiny: bool) -> Files:
    folder.mkdir(parents=True, exist_ok=True)
    for split, frame in zip(("train", "test"), table.read(data), strict=True):
        rows = frame.sample(min(len(frame), TINY_ROWS), random_state=0) if tiny else frame
        rows.to_csv(folder / f"{split}.csv", index=False)
    if table.mistake_costs:
        (folder / "mistakes.csv").write_text(table.mistake_costs)
    if isinstance(table.costs, tuple):
        prices = pd.DataFrame({"feature": frame.columns.drop(table.label), "cost": table.costs})
        prices.to_csv(folder / "costs.csv", index=False)
        return Files(table, folder, folder / "costs.csv")
    return Files(table, folder, data / table.costs if table.costs else None)


def _as_written(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def _given_split(name: str, data: Path) -> Frames:
    return _as_written(data / name / "train.csv"), _as_written(data / name / "test.csv")


def _a_fifth_held_out(frame: pd.DataFrame, label: str, id_column: str | None = None) -> Frames:
    groups = frame[id_column] if id_column else pd.util.hash_pandas_object(frame, index=False)
    held = hold_out(pd.factorize(frame[label])[0], groups.to_numpy(), seed=0)
    return frame[~held], frame[held]


def _one_file(name: str, label: str, id_column: str | None, data: Path) -> Frames:
    return _a_fifth_held_out(_as_written(data / "tables" / f"{name}.csv"), label, id_column)


def _bundled(name: str, data: Path) -> Frames:
    return _a_fifth_held_out(getattr(datasets, f"load_{name}")(as_frame=True).frame, "target")


def _pixels(name: str, pixels: str, data: Path) -> Frames:
    images, chosen = load_dataset(name, data_dir=data / name), list(map(int, pixels.split()))
    train, validation, test = (
        _frame(samples.x.reshape(len(samples), -1)[:, chosen], samples.y)
        for samples in (images.train, images.validation, images.test)
    )
    return pd.concat([train, validation]), test


def _generated(problem: Callable[[int, int], problems.Labelled], train: int, test: int, data: Path) -> Frames:
    frame = _frame(*problem(train + test, 0))
    return frame[:train], frame[train:]


def _frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({f"f{index}": column for index, column in enumerate(x.T)} | {"y": y})


def _folder(name: str, label: str, priced: bool = False) -> Table:
    return Table(label, partial(_given_split, name), costs=f"{name}/costs.csv" if priced else None)


def _file(name: str, label: str, id_column: str | None = None) -> Table:
    return Table(label, partial(_one_file, name, label, id_column), id_column=id_column)


def _made_up(problem: Callable[[int, int], problems.Labelled], train: int, test: int = 4000) -> Table:
    return Table("y", partial(_generated, problem, train, test), real=False)


TABLES = {
    "heart": _folder("heart", "diagnosis", priced=True),
    "pima": _folder("pima", "diabetes", priced=True),
    "nhanes": _folder("nhanes", "dead_10y", priced=True),
    "physionet": _folder("physionet", "Outcome"),
    "thyroid": replace(_folder("thyroid", "diagnosis", priced=True), terms=[{"budget": 24}, {"max_cost": 25}]),
    "spam": replace(
        _folder("spam", "Outcome"),
        terms=[{"budget": 6}, {"budget": 8}, {"max_cost": 5}, {"max_cost": 10}, {"max_cost": 25}],
    ),
    "california": _folder("california", "above_median"),
    "adult": _folder("adult", "income"),
    "wine_quality": _folder("wine_quality", "quality"),
    "bank": replace(_folder("bank", "y"), sefa=(0.919, 0.910)),
    "california_quartiles": replace(_folder("california_quartiles", "quartile"), sefa=(0.676, 0.661)),
    "mnist_pixels": Table("y", partial(_pixels, "mnist", MNIST_PIXELS), peers=False, sefa=(0.761, 0.740)),
    "fashion_pixels": Table("y", partial(_pixels, "fashion_mnist", FASHION_PIXELS), peers=False, sefa=(0.721, 0.708)),
    "horse_colic": _file("horse_colic", "outcome", "hospital_number"),
    "german_credit": _file("german_credit", "risk"),
    "german_credit_priced": replace(
        _file("german_credit", "risk"), mistake_costs="true,good,bad\ngood,0,100\nbad,500,0\n", peers=False
    ),
    "mammography": _file("mammography", "calcification"),
    "mammography_balanced": replace(_file("mammography", "calcification"), class_weights="balanced", peers=False),
    **{name: Table("target", partial(_bundled, name)) for name in ("wine", "breast_cancer", "digits")},
    "curved": _made_up(problems.curved, 800),
    "sixty": _made_up(problems.sixty, 3000),
    "many_classes_wide": _made_up(problems.many_classes_wide, 18_000, 12_000),
    "noise": _made_up(problems.noise, 500),
    "linear": replace(_made_up(problems.linear, 2500), costs=(0.0001, 0.01, 1, 5, 0.0001, 1, 5, 10_000)),
    "missing_by_class": _made_up(problems.missing_by_class, 1000),
}
