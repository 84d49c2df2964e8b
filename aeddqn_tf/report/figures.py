"""The plots. No name from the user's data enters one: the page sets those as text, in any script."""

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from aeddqn_tf.report.classes import Calibration
from aeddqn_tf.report.formats import amount, baseline_name, data_url

Target = str | Path | BinaryIO

BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555"
CURVES = {"agent": (BLUE, "o"), "static": (ORANGE, "s"), "tree": (GREEN, "^")}
LEVELS = {"all_features": (GREY, "--"), "svm": (PINK, "-.")}
STYLE = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.markersize": 3.5,
    "savefig.dpi": 150,
    "savefig.format": "svg",
    "svg.hashsalt": "aeddqn",  # The same figures give the same file.
}


def draw_accuracy_cost(metrics: dict[str, Any], target: Target) -> None:
    """Save accuracy against mean cost, from a run's metrics. A path's suffix chooses the format."""
    test, curves = metrics["test"], metrics["curves"]
    tuned = list(metrics.get("baseline_points", {}).values())
    shown = [curves[key] for key in CURVES if curves.get(key)]
    reach = max(2 * curves["agent"][-1]["mean_cost"], *(curve[0]["mean_cost"] for curve in shown))
    dearest = max(point["mean_cost"] for curve in shown for point in curve)
    right = 1.04 * (min(reach or dearest, dearest) or 1)
    floor = max(0, test["accuracy"] - max(0.02, 4 * test["accuracy_se"]))
    ceiling = max(point["accuracy"] + point["accuracy_se"] for point in [test, *tuned, *curves["agent"]])
    left = max((p["mean_cost"] for p in curves["agent"] if p["accuracy"] < floor), default=0)

    with _figure(target, 10, 4.4) as figure:
        whole, close = figure.subplots(1, 2, width_ratios=(3, 2))
        for axes in (whole, close):
            _plot_curves(axes, metrics)
        whole.set(title="Test accuracy, ± one standard error", xlim=(-0.02 * right, right))
        close.set(title="Close-up", ylim=(floor, ceiling + 0.004))
        close.set_xlim(min(left, test["mean_cost"]) - 0.02 * right, right)
        figure.legend(*whole.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def draw_training(history: dict[str, dict[int, float]], target: Target) -> None:
    """The paper's Figure 1(b)."""
    panels = {"agent/average_reward": "Average reward", "agent/accuracy": "Accuracy"}
    with _figure(target, 10, 2.9) as figure:
        for axes, (tag, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            axes.plot(list(history[tag]), list(history[tag].values()), "o-", color=BLUE)
            axes.set(title=title, xlabel="Updates")
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_calibration(calibration: Calibration, target: Target) -> None:
    confidence, shares = zip(*calibration.bins, strict=True)
    share, low, high = np.transpose(shares)
    with _figure(target, 4.4, 3.8) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        axes.vlines(confidence, low, high, color=BLUE, alpha=0.4)
        axes.plot(confidence, share, "o", color=BLUE, markersize=5)
        axes.set(xlabel="Confidence in the answer", ylabel="Answers that were right")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))


def embedded(draw: Callable[[Any, Target], None], subject: Any) -> str:
    draw(subject, file := io.BytesIO())
    return data_url(file.getvalue(), "image/svg+xml")


def _plot_curves(axes: Axes, metrics: dict[str, Any]) -> None:
    for key, (colour, marker) in CURVES.items():
        if points := metrics["curves"].get(key):
            x, y, se = np.transpose([(p["mean_cost"], p["accuracy"], p["accuracy_se"]) for p in points])
            name, layer = ("Agent", 3) if key == "agent" else (baseline_name(key, metrics), 2)
            axes.plot(x, y, marker=marker, color=colour, label=name, zorder=layer)
            axes.fill_between(x, y - se, y + se, color=colour, alpha=0.15, linewidth=0)
    default = metrics["test"]["mean_cost"], metrics["test"]["accuracy"]
    axes.plot(*default, "*", color="gold", mec="black", ms=14, label="The agent's default point", zorder=4)
    for key, (colour, dashes) in LEVELS.items():
        if point := metrics.get("baseline_points", {}).get(key):
            name = f"{baseline_name(key, metrics)} (cost {amount(point['mean_cost'])})"
            accuracy, error = point["accuracy"], point["accuracy_se"]
            axes.axhline(accuracy, color=colour, linestyle=dashes, linewidth=1.2, label=name)
            axes.axhspan(accuracy - error, accuracy + error, color=colour, alpha=0.07, linewidth=0)
    axes.use_sticky_edges = False
    axes.set_xlabel("Mean cost per sample")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


@contextlib.contextmanager
def _figure(target: Target, width: float, height: float) -> Iterator[Figure]:
    """A figure that owes nothing to pyplot or to the caller's settings, saved on leaving."""
    with matplotlib.style.context(["default", STYLE]):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(target, metadata={"Date": None, "Creator": None})
