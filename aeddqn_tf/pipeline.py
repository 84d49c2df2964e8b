"""From a task to a model: the stages, in order."""

from dataclasses import dataclass
from functools import partial

from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.agent.training import train_agent
from aeddqn_tf.backend import forget_graphs
from aeddqn_tf.calibration.stage import calibrate
from aeddqn_tf.features.kinds import Features, extract_features
from aeddqn_tf.inference.graph import Graph, to_litert
from aeddqn_tf.inference.runtime import Runtime
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.predictor.fitting import fit_predictor
from aeddqn_tf.predictor.lesson import prepare_lesson
from aeddqn_tf.predictor.selection import restrict_to_best_features
from aeddqn_tf.serving.describing import describe, training_notes
from aeddqn_tf.serving.export import write_export
from aeddqn_tf.serving.model import Model
from aeddqn_tf.task import Task


@dataclass(frozen=True)
class Trained:
    model: Model
    features: Features


def fit(task: Task, identity: str, monitor: Monitor) -> Trained:
    """`identity` names the model in its export. The `lesson` is the agent's rows, held-out rows and any teacher."""
    with monitor.stage("features"):
        features = extract_features(task, monitor)
        costs = restrict_to_best_features(task.max_features, task.costs, features.train, task.seed)

    with monitor.stage("teacher", progress_bar=task.kind == "columns"):
        lesson = prepare_lesson(task, costs, features.train, features.validation)

    with monitor.stage("agent"):
        q_network, updates = train_agent(lesson.problem, lesson.validation, *task.agent_plan, task.seed, monitor)

    with monitor.stage("predictor", progress_bar=True):
        # The predictor learns from what the policy buys, so it needs a runtime that can buy but not yet answer.
        graph = Graph(q_network, features.train.x.shape[2], takes_given=features.train.known is not None)
        functions = features.functions | graph.buying_functions()
        runtime = Runtime({name: to_litert(function) for name, function in functions.items()}, Market(costs))
        predictor = fit_predictor(q_network, runtime, lesson, features.train, task.settings.predictor.epochs, task.seed)
        functions["answer"] = graph.answering_function(predictor)
        runtime = Runtime({**runtime.files, "answer": to_litert(functions["answer"])}, runtime.market)

    with monitor.stage("calibration", progress_bar=True):
        classes = task.dataset.classes
        calibration = calibrate(runtime, lesson.held_out, features.reserved, task.goal, classes, task.settings)

    notes = training_notes(task, costs, updates, lesson.teacher.summary() if lesson.teacher else None)
    description = describe(task, identity, costs, features.images, lesson.held_out.samples, calibration, notes)
    forget_graphs()  # Or memory would grow with every fit.
    return Trained(Model(description, runtime, partial(write_export, functions, runtime.files, description)), features)
