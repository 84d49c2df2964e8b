"""What features cost, what mistakes cost, and how much each class weighs."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Costs:
    """Each feature's own cost, and the costs that groups of features share and a sample pays once."""

    own: np.ndarray  # float64 [features]
    group: np.ndarray  # int [features]: an index into `group_costs`, or -1 for no group.
    group_costs: np.ndarray  # float64 [groups]

    @classmethod
    def equal(cls, features: int) -> "Costs":
        return cls(np.ones(features), np.full(features, -1), np.zeros(0))
