"""Gather what the page shows, and write it."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from aeddqn_tf.evaluation.record import Record
from aeddqn_tf.evaluation.scores import Point, purchase_rates
from aeddqn_tf.market import Market
from aeddqn_tf.report import figures
from aeddqn_tf.report.cases import worked_cases
from aeddqn_tf.report.classes import calibration, class_rows
from aeddqn_tf.report.formats import amount, percent, rounded_up
from aeddqn_tf.report.history import read_history
from aeddqn_tf.report.openings import openings
from aeddqn_tf.report.pictures import Decoder, heat_map
from aeddqn_tf.report.verdict import judge, rivals
from aeddqn_tf.serving.model import Model
from aeddqn_tf.task import Task

FILE = "report.html"
BUDGETS = 8


def write_report(
    folder: Path, task: Task, model: Model, record: Record, metrics: dict[str, Any], decode: Decoder | None
) -> None:
    """`decode` turns latents into images, and is None for every other kind of feature."""
    result, y, market = model.run_values(record.values["test"]), record.labels["test"], Market(task.costs)
    rates, history = purchase_rates(result["order"], len(task.features)), read_history(folder / "logs")
    trust = calibration(result, y, record.labels["train"])
    present = ~np.isnan(record.values["test"]).any(axis=2)
    page = _template().render(
        task=task,
        about=model.description,
        metrics=metrics,
        verdict=judge(metrics, market.total(present).mean()),
        rivals=rivals(metrics),
        budgets=_budgets(metrics),
        curve_plot=figures.embedded(figures.draw_accuracy_cost, metrics),
        classes=class_rows(result, y, model.classes),
        calibration=trust,
        calibration_plot=figures.embedded(figures.draw_calibration, trust),
        bought=[(task.features[j], market.alone[j], rates[j]) for j in np.argsort(-rates) if rates[j]],
        heat_map=heat_map(task, rates) if task.kind in ("pixels", "patches") else None,
        openings=openings(result, model.description),
        cases=worked_cases(task, model, record, result, decode),
        training_plot="agent/accuracy" in history and figures.embedded(figures.draw_training, history),
    )
    (folder / FILE).write_text(page, encoding="utf-8", errors="replace")


def _budgets(metrics: dict[str, Any]) -> list[Point]:
    """The agent's points nearest to evenly spaced costs, and its default."""
    curve = metrics["curves"]["agent"]
    costs = np.array([point["mean_cost"] for point in curve])
    near = {np.abs(costs - cost).argmin() for cost in np.linspace(0, costs.max(), BUDGETS)}
    return [p for index, p in enumerate(curve) if index in near or p["mean_cost"] == metrics["test"]["mean_cost"]]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aeddqn_tf", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(amount=amount, percent=percent, rounded_up=rounded_up, commas="{:,}".format)
    return environment.get_template("page.html.jinja")
