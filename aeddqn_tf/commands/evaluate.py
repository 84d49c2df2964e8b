"""`aeddqn evaluate`."""

import functools
import logging
import zipfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from aeddqn_tf.commands.tables import REFERRED_TOO, figures, show
from aeddqn_tf.data.cells import is_blank, texts
from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.data.files import is_table, read_parts, set_name, split_paths
from aeddqn_tf.data.inputs import Schema, read_inputs, read_labelled
from aeddqn_tf.data.messages import encoding_note
from aeddqn_tf.data.tables.names import find_columns, match_names
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.errors import InputError
from aeddqn_tf.evaluation.scores import Outcome, Point, purchase_rates, score
from aeddqn_tf.report.formats import amount, percent
from aeddqn_tf.report.measures import recall_title
from aeddqn_tf.serving.description import Description
from aeddqn_tf.serving.model import Result, load

log = logging.getLogger(__name__)

FEATURES_SHOWN = 20


def run(options: Namespace) -> None:
    model, path = load(options.model), Path(options.dataset).expanduser()
    description = model.description
    schema, label = description.schema.given(TableOptions.of(vars(options))), options.label or description.label
    named = set_name(options.dataset) or options.data_dir
    if labelled := named or options.label or _has_labels(path, schema, label):
        samples, groups = read_labelled(
            options.dataset,
            schema,
            classes=description.classes,
            label=label,
            data_dir=options.data_dir,
            by=options.by,
            seed=description.seed,
        )
    else:
        samples, groups = _read_unlabelled(path, schema, options.by)
    result = model.run(samples.x, samples.known, **options.terms)
    model.remark_on(**options.terms)
    if not options.allow_unusual:
        description.checks.refuse_wrong_units(result["unusual"], result["used"], options.dataset)
    nearest = model.terms(options.budget, options.price).point
    if options.max_cost is not None and options.budget is None and options.price is None:
        nearest = len(description.curve) - 1
    reference = "validation" if options.max_cost is None else "validation, no limit"
    # The curve's own `mean_cost` is the budget that selects the point, which is on the high side.
    expected = description.curve[nearest]
    expected = expected | {"mean_cost": expected.get("validation_cost", expected["mean_cost"])}

    terms = " ".join(f"--{name.replace('_', '-')} {x:g}" for name, x in options.terms.items() if x is not None)
    heading = f"{len(samples):,} rows, at {terms or 'the default operating point'}"
    if labelled:
        if not named and "test" not in split_paths(path):
            things = "image" if description.image_shape else "row"
            print(f"Every {things} is scored: any that the model trained on will flatter it.")
        point = score(Outcome.of(result), samples.y, description.aim, description.classes)
        print(f"{heading} (± one standard error):")
        show({"this data": figures(point), reference: figures(expected)})
        if "referred" in point:
            print(REFERRED_TOO)
        print()
        show({name: {recall_title(point).lower(): percent(x)} for name, x in point["recall"].items()})
        print()
    else:
        hint = "" if description.image_shape else " If a column holds them, name it with --label."
        print(f"{path} has no labels, so no answer is scored.{hint}\n{heading}:")
    _show_drift(result, description, nearest, expected, reference)
    _show_purchases(result, description, nearest, reference)
    if groups is not None:
        print(f"\nBy {options.by}:")
        _show_groups(result, groups, samples.y if labelled else None)


def _has_labels(path: Path, schema: Schema, label: str | None) -> bool:
    """Images have them if they stand in folders, and a table if some cell of its label column is filled."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if is_table(path):
        for part in read_parts(path, schema.query()):
            if not (column := match_names([label] if label else [], part.x.columns)):
                if label and (note := encoding_note(part.x)):
                    log.info("%s has no column %r.%s", path, label, note)
                return False
            if not all(map(is_blank, texts(part.x[column.popitem()[1]]))):
                return True
        return False
    if path.is_dir():
        return any(entry.is_dir() and not entry.name.startswith((".", "__MACOSX")) for entry in path.iterdir())
    return zipfile.is_zipfile(path) and zipfile.Path(path, "y.npy").exists()


def _read_unlabelled(path: Path, schema: Schema, by: str | None) -> tuple[Samples, np.ndarray | None]:
    samples = functools.reduce(Samples.followed_by, read_inputs(path, replace(schema, id_column=None)))
    if not len(samples):
        raise InputError(f"{path} holds no data. A table needs named columns and at least one row.")
    if not by:
        return samples, None
    if schema.image_shape:
        raise InputError(f"--by names a column of a table, and {path} holds images. Leave it out.")
    columns = (part.x[find_columns(part.x, [by], str(path))[0]] for part in read_parts(path, schema.query()))
    return samples, np.concatenate(list(map(texts, columns))).astype(str)


def _show_drift(result: Result, description: Description, point: int, expected: Point, reference: str) -> None:
    """What needs no labels. An export of format 1 has stored only the cost."""
    usage, answered = description.usage[point], result["prediction"][~result["refer"]]
    shares = np.bincount(answered, minlength=len(description.classes)) / len(result["refer"])
    rows: dict[str, tuple] = {"mean cost": (amount, result["cost"].mean(), expected["mean_cost"])}
    if description.delayed:
        rows["mean rounds"] = "{:.2f}".format, result["rounds"].mean(), expected.get("mean_rounds", 0)
    for name, share in zip(description.classes, shares, strict=True):
        rows[f"answered {name}"] = percent, share, usage.get("answers", {}).get(name)
    rows["referred"] = percent, result["refer"].mean(), usage.get("referred")
    rows["with a warning"] = percent, result["unusual"].any(axis=1).mean(), usage.get("warnings")
    show(
        {
            title: {"this data": write(here), reference: "-" if there is None else write(there)}
            for title, (write, here, there) in rows.items()
        }
    )
    most, missing = result["cost"].max(), result["blanks"].sum()
    print(f"Most expensive row: {most:g}. Features asked for that were missing: {missing:,}.")
    if summary := description.checks.summary(result["unusual"]):
        print(summary)


def _show_purchases(result: Result, description: Description, point: int, reference: str) -> None:
    here = dict(zip(description.features, purchase_rates(result["order"], len(description.features)), strict=True))
    there = dict.fromkeys(here, 0.0) | description.usage[point]["purchases"]
    bought = sorted((f for f in here if here[f] or there[f]), key=lambda feature: -max(here[feature], there[feature]))
    if bought:
        print("\nHow often each feature is bought:")
        show({f: {"this data": percent(here[f]), reference: percent(there[f])} for f in bought[:FEATURES_SHOWN]})


def _show_groups(result: Result, groups: np.ndarray, y: np.ndarray | None) -> None:
    def row(members: np.ndarray) -> dict[str, object]:
        cells: dict[str, object] = {"rows": members.sum()}
        if y is not None:
            wrong = result["prediction"][members] != y[members]
            cells |= {"errors": np.sum(wrong & ~result["refer"][members]), "accuracy": percent(1 - wrong.mean())}
        cells["mean cost"] = amount(result["cost"][members].mean())
        return cells | ({"referred": percent(result["refer"][members].mean())} if result["refer"].any() else {})

    show({group or "(blank)": row(groups == group) for group in np.unique(groups)})
