"""What a long stage leaves behind as it goes: progress bars, TensorBoard logs and checkpoints."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from aeddqn_tf.errors import InputError
from aeddqn_tf.learning import checkpoint
from aeddqn_tf.learning.cluster import cluster

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 20


class Monitor:
    """Without a folder it writes nothing, and without `progress` it shows nothing."""

    def __init__(self, folder: Path | None = None, progress: bool = False) -> None:
        self._cluster = cluster()  # Before the writer starts TensorFlow.
        self.folder = folder
        self.progress = progress
        self.seconds: dict[str, float] = {}
        self._writer = tf.summary.create_file_writer(str(folder / "logs")) if folder else None

    @contextlib.contextmanager
    def stage(self, name: str, progress_bar: bool = False) -> Iterator[None]:
        """Time a stage. `progress_bar` gives one to a stage that has none of its own."""
        start = time.perf_counter()
        with self.bar(name, 1) if progress_bar else tqdm(disable=True) as bar:
            yield
            bar.update()
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def bar(self, name: str, total: int, done: int = 0) -> tqdm:
        layout = "{desc:<11} {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left"
        return tqdm(desc=name, total=total, initial=done, disable=not self.progress, bar_format=layout, mininterval=1)

    def rounds(self, name: str, total: int, variables: checkpoint.Variables) -> Iterator[int]:
        """Yield the rounds still to do, starting from the last checkpoint of `variables` and saving new ones."""
        path = self.folder / f"{name}.npz" if self.folder else None
        done = int(self._cluster.from_chief(checkpoint.restore(path, variables) if path and path.exists() else 0))
        for variable in variables.values() if done and self._cluster.count > 1 else ():
            variable.assign(self._cluster.from_chief(variable.numpy()))
        if done:
            log.info("The %s goes on from its checkpoint, at %.0f%%.", name, 100 * done / total)
        saved = time.monotonic()
        with self.bar(name, total, done) as bar:
            for index in range(done, total):
                yield index
                bar.update()
                if path and (index + 1 == total or time.monotonic() - saved > CHECKPOINT_SECONDS):
                    checkpoint.save(path, variables, index + 1)
                    saved = time.monotonic()

    def scalars(self, group: str, step: int, values: Mapping[str, float]) -> None:
        """Log figures. One that is not finite stops the run, before it can reach a checkpoint or an export."""
        for name, value in values.items():
            if not np.isfinite(value):
                raise InputError(f"Training diverged: {group}/{name} is {value}. Lower {group}.learning_rate.")
            self._write(tf.summary.scalar, f"{group}/{name}", value, step)

    def image(self, name: str, step: int, image: np.ndarray) -> None:
        self._write(tf.summary.image, name, image[None], step)

    def text(self, name: str, text: str) -> None:
        self._write(tf.summary.text, name, text, 0)

    def _write(self, summary: tf.types.experimental.Callable, name: str, data: object, step: int) -> None:
        if self._writer:
            with self._writer.as_default():
                summary(name, data, step=step)
            self._writer.flush()


def repeat(step: Callable[[], Mapping[str, tf.Tensor]], times: int) -> tuple[dict[str, float], float]:
    """The mean of each figure that `step` returns, and the steps a second: a median, which leaves out tracing."""
    history, clock = [], [time.perf_counter()]
    for _ in range(times):
        history.append(step())
        clock.append(time.perf_counter())
    means = {name: float(np.mean([figures[name] for figures in history])) for name in history[0]}
    return means, 1 / float(np.median(np.diff(clock)))
