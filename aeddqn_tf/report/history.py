"""Read a run's TensorBoard scalars back."""

from collections import defaultdict
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray


def read_history(logs: Path) -> dict[str, dict[int, float]]:
    """The agent's scalars, by tag and rising step. Where a resumed run repeats a step, the later counts."""
    events = [event for file in logs.glob("*tfevents*") for event in EventFileLoader(str(file)).Load()]
    history: dict[str, dict[int, float]] = defaultdict(dict)
    for event in sorted(events, key=lambda event: (event.step, event.wall_time)):
        for value in event.summary.value:
            if value.tag.startswith("agent/"):
                history[value.tag][event.step] = float(make_ndarray(value.tensor))
    return dict(history)
