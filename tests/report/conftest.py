"""Reports on invented results, for data that no small run has."""

from functools import partial

import numpy as np
import pytest

from aeddqn_tf.acquisition.costs import Costs
from aeddqn_tf.data.dataset import Column, Dataset, Samples
from aeddqn_tf.evaluation.record import SPLITS, Record
from aeddqn_tf.evaluation.scores import Outcome
from aeddqn_tf.report.page import write_report
from aeddqn_tf.run.metrics import AgentOnTest, agent_metrics
from aeddqn_tf.settings import Settings
from aeddqn_tf.task import make_task


class Scripted:
    """Buys the first `purchases` columns that are not missing, and answers the class that the first names."""

    notes = ("Recall of <b>sick</b> is at least 95%.",)

    def __init__(self, task, purchases):
        self.classes, self.features, self.free = list(task.dataset.classes), list(task.features), set()
        self.description, self.model, self.default, self.purchases = self, "scripted", 0, purchases

    def recall_rules(self, point):
        return ()

    def terms(self, **terms):
        return 0

    def sweep(self, values):
        return partial(self.run_values, values)

    def run_values(self, values, **terms):
        bought = ~np.isnan(values[:, : self.purchases, 0])
        prediction = np.nan_to_num(values[:, 0, 0]).astype(int) * (self.purchases > 0)
        p = 0.2 / len(self.classes) + 0.8 * (prediction[:, None] == np.arange(len(self.classes)))
        return {
            "order": np.where(bought, np.arange(self.purchases), -1),
            "cost": bought.sum(axis=1, dtype=float),
            "blanks": np.zeros(len(values)),
            "prediction": prediction,
            "probabilities": p,
            "confidence": p.max(axis=1),
        }


@pytest.fixture
def invented_report(tmp_path):
    def write(classes, features, rows, purchases, **stakes):
        """The last class has no rows, and every fifth row is answered as the first class."""
        y = np.arange(rows) % (len(classes) - 1)
        x = np.tile(np.where(np.arange(rows) % 5, y, 0).astype(np.float32)[:, None], len(features))
        samples = Samples(x, y, np.array([f"<i>{row}" for row in range(rows)]))
        data = Dataset("<b>data", tuple(classes), samples, samples, samples, tuple(map(Column, features)))
        task = make_task(data, None, Settings(), 0, **stakes)
        splits = [dict.fromkeys(SPLITS, part) for part in (x[..., None], y, samples.ids)]
        names = np.array(features), np.array(classes), np.zeros(len(features))
        costs = Costs.equal(len(features))
        record = Record(*splits, task.kind, *names, costs, task.goal)
        model = Scripted(task, purchases)
        result = model.run_values(x[..., None])
        model.curve = [{"price": 0.1, "max_cost": None} | record.score(Outcome.of(result))]
        write_report(tmp_path, task, model, record, result, agent_metrics(AgentOnTest(model, record)), None)
        return tmp_path / "report.html"

    return write
