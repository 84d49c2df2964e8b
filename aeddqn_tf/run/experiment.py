"""A whole run: train, export, then score the export beside the baselines."""

import json
from pathlib import Path

from aeddqn_tf.backend import system_errors
from aeddqn_tf.data.output import write_csv
from aeddqn_tf.evaluation.metrics import Metrics
from aeddqn_tf.features.kinds import Features
from aeddqn_tf.learning.cluster import cluster
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.pipeline import Trained, fit
from aeddqn_tf.report.page import write_report
from aeddqn_tf.run.folder import Manifest
from aeddqn_tf.run.folds import AgentOnFolds, fit_fold
from aeddqn_tf.run.metrics import Tested, add_baselines, agent_metrics
from aeddqn_tf.run.scoring import AgentOnTest, make_record
from aeddqn_tf.serving.model import Model, load
from aeddqn_tf.serving.versions import find_export, read_description
from aeddqn_tf.task import Task


@system_errors()
def run_experiment(task: Task, manifest: Manifest, folder: Path, export_dir: Path) -> Metrics:
    """Return the metrics. Training resumes from whatever checkpoints `folder` holds."""
    monitor = Monitor(folder, progress=True)
    monitor.text("settings", f"```json\n{json.dumps(manifest, indent=1, default=str)}\n```")
    trained = _fit(task, manifest["id"], monitor)

    with monitor.stage("export"), monitor.bar("export", 1) as bar:
        # A run that was stopped after its export does not export again. The identity alone is not enough:
        # another release or processor trains another model from the same data, settings and seed.
        version = find_export(export_dir, manifest["id"])
        if not version or read_description(version) != trained.model.description:
            version = trained.model.save(export_dir)
        model = load(version)
        bar.update()

    with monitor.stage("test", progress_bar=not task.folds):
        agent = _test(task, manifest["id"], trained.features, model, folder, monitor)
        _write_answers(task, agent, folder / "test.csv")
        metrics = agent_metrics(agent)
    if task.settings.evaluation.baselines:
        with monitor.stage("baselines"), monitor.bar("baselines", 100) as bar:
            comparison = agent.baselines(task, lambda share: bar.update(int(100 * share)))
            metrics = add_baselines(metrics, agent, comparison)
            bar.update(bar.total - bar.n)
    with monitor.stage("report"):
        write_report(folder, task, model, agent.record, agent.default, metrics, trained.features.decode)
    return metrics | {"export": str(version.resolve()), "seconds": monitor.seconds}


@system_errors()
def export_again(task: Task, identity: str, folder: Path, export_dir: Path) -> Path:
    """Rebuild a finished run's export from its checkpoints."""
    return _fit(task, identity, Monitor(folder, progress=True)).model.save(export_dir)


def _fit(task: Task, identity: str, monitor: Monitor) -> Trained:
    cluster().from_chief(True)  # Any other workers wait for this word.
    return fit(task, identity, monitor)


def _test(task: Task, identity: str, features: Features, model: Model, folder: Path, monitor: Monitor) -> Tested:
    record = make_record(task, features, model)
    if not task.folds:
        record.save(folder)
        return AgentOnTest(model, record)
    folds = []
    with monitor.bar("folds", len(task.folds.numbers)) as bar:
        for fold in task.folds.numbers:
            folds.append(fit_fold(task, fold, identity, folder))
            bar.update()
    return AgentOnFolds(model, record, folds)


def _write_answers(task: Task, agent: Tested, path: Path) -> None:
    record, rows = agent.record, agent.model.to_frame(agent.default)
    rows.insert(0, "label", record.classes[record.labels["test"]])
    rows.insert(0, "id", record.ids["test"])
    write_csv(rows.assign(fold=task.folds.number) if task.folds else rows, path)
