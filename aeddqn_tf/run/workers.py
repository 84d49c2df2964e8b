"""`train` on the workers of `TF_CONFIG`. The chief runs the whole command, and the others only train beside it."""

import logging
from collections.abc import Callable

from aeddqn_tf.backend import system_errors
from aeddqn_tf.learning.cluster import cluster
from aeddqn_tf.learning.monitor import Monitor
from aeddqn_tf.pipeline import fit
from aeddqn_tf.task import Task

log = logging.getLogger(__name__)


@system_errors()
def take_part(task: Task, identity: str, lead: Callable[[], None]) -> None:
    log.info("Waiting for all the workers in TF_CONFIG.")
    workers = cluster()
    log.info("This is worker %d of %d, counted from the chief, 0.", workers.index, workers.count)
    if workers.index:
        log.info("Training on %s.", workers.describe())
    workers.check_same(identity)
    if workers.index == 0:
        lead()
        workers.from_chief(False)
    while workers.index and workers.from_chief(False):  # The chief says when it fits: a finished run needs no help.
        fit(task, identity, Monitor())
