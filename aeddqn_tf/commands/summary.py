"""What `train` prints at the end: the results, where they are, and what to try next."""

import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from aeddqn_tf.commands.tables import REFERRED_TOO, figures, show
from aeddqn_tf.evaluation.metrics import CrossValidation, Metrics, some_budgets
from aeddqn_tf.evaluation.scores import Point
from aeddqn_tf.report.folds import CLASSES_SHOWN, caveat, pooled_figures
from aeddqn_tf.report.formats import percent, rounded_up
from aeddqn_tf.report.measures import Measure, deciding_measure, recall_title
from aeddqn_tf.report.verdict import cheapest_point, judge, rivals
from aeddqn_tf.run.folder import METRICS
from aeddqn_tf.serving.versions import read_description

WELL_BELOW = 0.75  # As a share of the default point's cost.


def show_results(metrics: Metrics) -> None:
    test, verdict, metric = metrics["test"], judge(metrics), deciding_measure(metrics).key
    points = [("AE-DDQN", test), cheapest_point(metrics), *((rival.name, rival.point) for rival in rivals(metrics))]
    if folds := metrics.get("cross_validation"):
        _show_folds(metrics, folds)
        print("\nBeside the baselines, on the same folds (± one standard error):")
    else:
        print(f"\nOn {test['rows']:,} test rows (± one standard error):")
    show({title: figures(point, metric) for title, point in points})
    if "referred" in test:
        print(REFERRED_TOO)
    if not folds:
        recalls = list(test["recall"].items())[:CLASSES_SHOWN]
        print(f"{recall_title(test)}: " + ", ".join(f"{name} {percent(recall)}" for name, recall in recalls))
    if test["blanks_met"]:
        print(f"Features asked for that were missing, at no cost: {test['blanks_met']:,}")
    for note in metrics.get("notes", []):
        print(note)
    print(f"\nVerdict: {verdict.headline}", *verdict.sentences, sep="\n  ")


def _show_folds(metrics: Metrics, results: CrossValidation) -> None:
    test, metric = metrics["test"], deciding_measure(metrics).key
    print(f"\nCross-validated on {test['rows']:,} rows. {caveat(results)}")
    pooled = pooled_figures(test, results).items()
    show({title: {"all rows": figure, "95% interval": bounds} for title, (figure, bounds) in pooled})
    print("\nEach fit at its default point (± one standard error):")
    show({f"Fold {n}": {"rows": fold["rows"]} | figures(fold, metric) for n, fold in enumerate(results["folds"], 1)})
    print("\nAll rows, at some budgets:")
    show({f"--budget {rounded_up(point['budget'])}": figures(point, metric) for point in some_budgets(metrics)})


def show_next_steps(version: Path, folder: Path, metrics: Metrics, options: Namespace) -> None:
    def command(name: str) -> str:
        script = Path(sys.argv[0])
        program = f"{_near(Path(sys.executable))} {_near(script.with_stem(name))}" if script.suffix == ".py" else ""
        return f"  {program or f'aeddqn {name}'} {_near(version)}"

    data, named = shlex.quote(str(options.test or options.dataset)), not Path(options.dataset).exists()
    unseen = data if named or options.test or Path(options.dataset, "test").is_dir() else "NEW_DATA"
    unseen += f" --data-dir {_near(options.data_dir)}" if options.data_dir else ""
    print(f"\nExport:  {_near(version)}\nReport:  {_near(folder / 'report.html')}\nMetrics: {_near(folder / METRICS)}")
    budget = cheaper_budget(read_description(version).curve, metrics["validation"], deciding_measure(metrics))
    print(f"\nNext:\n{command('evaluate')} --dataset {unseen}{budget}")
    print(f"{command('predict')} {'IMAGE_OR_FOLDER' if named else data}")
    if options.label:
        print(command("ask"))
    print(f"  {tensorboard(folder)}")


def cheaper_budget(curve: Sequence[Point], default: Point, measure: Measure) -> str:
    """The option for a point that is well below the default in cost, and keeps at least half of its gain."""
    useful = (point for point in curve if measure.lead(point, curve[0]) >= measure.lead(default, point))
    budgets = [point["mean_cost"] for point in useful if 0 < point["mean_cost"] <= WELL_BELOW * default["mean_cost"]]
    remark = f"The default is {rounded_up(default['mean_cost'])}."
    return f" --budget {rounded_up(max(budgets))}  # {remark}" if budgets else ""


def tensorboard(folder: Path) -> str:
    program = "tensorboard" if shutil.which("tensorboard") else _near(Path(sys.executable).with_name("tensorboard"))
    return f"{program} --logdir {_near(folder)}"


def _near(path: Path) -> str:
    """A path as it is typed from here."""
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
