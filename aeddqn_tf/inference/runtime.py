"""Run the exported functions in LiteRT, and the loop around them."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from aeddqn_tf.acquisition.market import Market
from aeddqn_tf.acquisition.terms import PROHIBITIVE
from aeddqn_tf.backend import silence
from aeddqn_tf.data.dataset import images_at_once
from aeddqn_tf.inference.status import GIVEN, MISSING, purchase_order

type Arrays = dict[str, np.ndarray]
type Amount = float | np.ndarray

BATCH_ROWS = 1024  # Enough to spread the cost of a call, and few enough to stay in the processor's cache.
ANSWER_ROWS, IMAGE_ROWS = 64, 64  # Trees and the encoder hold far more numbers for each row.
UNCOUNTED = 2**30  # An unknown number of purchases. The graph then bounds it by what was spent.
_LOADING = threading.Lock()  # `silence` is for one thread at a time.


class SoFar(NamedTuple):
    """What cases have used: one number for all, or one for each."""

    spent: Amount
    rounds: Amount
    bought: Amount = UNCOUNTED


class _Runner:
    """Like LiteRT's signature runner, but it resizes and allocates only when the shapes change."""

    def __init__(self, content: bytes) -> None:
        with _LOADING, silence():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        signature = self._interpreter.get_signature_runner()
        self._inputs, self._outputs = (
            {name: tensor["index"] for name, tensor in details.items()}
            for details in (signature.get_input_details(), signature.get_output_details())
        )
        self._shapes: list[tuple[int, ...]] = []

    def __call__(self, inputs: Arrays) -> Arrays:
        interpreter, shapes = self._interpreter, [inputs[name].shape for name in self._inputs]
        if shapes != self._shapes:
            for index, shape in zip(self._inputs.values(), shapes, strict=True):
                interpreter.resize_tensor_input(index, shape)
            interpreter.allocate_tensors()
            self._shapes = shapes
        for name, index in self._inputs.items():
            interpreter.set_tensor(index, inputs[name])
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in self._outputs.items()}


class Function:
    """One LiteRT model. An interpreter serves one call at a time, so threads that overlap get one each."""

    def __init__(self, content: bytes) -> None:
        self._content, self._idle = content, [_Runner(content)]

    def __call__(self, **inputs: np.ndarray) -> Arrays:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = _Runner(self._content)
        outputs = runner(inputs)
        self._idle.append(runner)
        return outputs


class Runtime:
    """Amounts here are in the price list's unit. A price or a limit is one number, or one for each row.

    `caution` multiplies the price for a case that has met a missing value.
    """

    def __init__(self, files: Mapping[str, bytes], market: Market) -> None:
        self.files, self.market = files, market
        self._functions = {name: Function(content) for name, content in files.items()}

    def prepare(self, pixels: np.ndarray) -> np.ndarray:
        return self._functions["prepare"](pixels=pixels)["images"]

    def extract(self, images: np.ndarray) -> np.ndarray:
        rows = images_at_once(images.shape[1:], IMAGE_ROWS)
        return in_batches(self._functions["extract"], rows, images=images)["values"]

    def run(
        self, values: np.ndarray, given: np.ndarray | None, price: Amount, limit: Amount, caution: float = 1
    ) -> Arrays:
        """Whole episodes: the purchases, and the probabilities that they lead to."""

        def run(**inputs: np.ndarray) -> Arrays:
            cases = self._buy(**inputs)
            return self.purchases(cases) | self._answer(inputs["values"], cases["status"], cases["state"])

        return in_batches(run, BATCH_ROWS, **self._episodes(values, given, price, limit, caution))

    def buy(
        self, values: np.ndarray, given: np.ndarray | None, price: Amount, limit: Amount, caution: float = 1
    ) -> Arrays:
        """Each row's status, state and bill once the policy has stopped."""
        return in_batches(self._buy, BATCH_ROWS, **self._episodes(values, given, price, limit, caution))

    def purchases(self, cases: Arrays) -> Arrays:
        status = cases["status"]
        return {
            "order": purchase_order(status, self.market),
            "known": status >= GIVEN,
            "cost": cases["spent"] / self.market.scale,
            "rounds": cases["rounds"],
            "blanks": np.sum(status == MISSING, axis=1),
        }

    def answer(self, values: np.ndarray, cases: Arrays) -> np.ndarray:
        inputs = {"values": _float32(values), "status": cases["status"], "state": cases["state"]}
        return in_batches(self._answer, BATCH_ROWS, **inputs)["probabilities"]

    def order(
        self,
        values: np.ndarray,
        unavailable: np.ndarray,
        so_far: SoFar,
        price: Amount,
        limit: Amount,
        caution: float = 1,
    ) -> Arrays:
        """What each case should order now, and its cost. The result holds what `answer` needs."""
        inputs = self._amounts(len(values), price, limit, caution, so_far.spent)
        inputs["bought"], inputs["rounds"] = _per_row(len(values), np.int32, so_far.bought, so_far.rounds)
        result = in_batches(self._functions["order"], BATCH_ROWS, values=values, unavailable=unavailable, **inputs)
        return result | {"cost": result["cost"] / self.market.scale}

    def _buy(self, values: np.ndarray, given: np.ndarray, **terms: np.ndarray) -> Arrays:
        """A sample that has answered leaves the batch, and costs no more work."""
        cases, fixed = self._functions["begin"](values=values, given=given), terms | {"values": values}
        finished, rows = {name: np.empty_like(x) for name, x in cases.items()}, np.arange(len(values))
        while len(rows):
            cases = self._functions["turn"](**cases, **fixed)
            if (done := cases.pop("done")).any():
                for name, x in cases.items():
                    finished[name][rows[done]], cases[name] = x[done], x[~done]
                rows, fixed = rows[~done], {name: x[~done] for name, x in fixed.items()}
        return finished

    def _answer(self, values: np.ndarray, status: np.ndarray, state: np.ndarray) -> Arrays:
        if len(values) <= ANSWER_ROWS:
            return self._functions["answer"](values=values, status=status, state=state)
        parts = (slice(start, start + ANSWER_ROWS) for start in range(0, len(values), ANSWER_ROWS))
        return joined(self._answer(values[rows], status[rows], state[rows]) for rows in parts)

    def _episodes(
        self, values: np.ndarray, given: np.ndarray | None, price: Amount, limit: Amount, caution: float = 1
    ) -> Arrays:
        given = np.zeros(values.shape[:2], bool) if given is None else given
        amounts = self._amounts(len(values), price, limit, caution, 0)
        del amounts["spent"]
        return {"values": _float32(values), "given": given} | amounts

    def _amounts(self, rows: int, price: Amount, limit: Amount, caution: float, spent: Amount) -> Arrays:
        amounts = _per_row(rows, np.float64, price, caution, limit, spent)
        factors, ticks = np.minimum(amounts[:2], PROHIBITIVE).astype(np.float32), self.market.ticks(amounts[2:])
        return {"price": factors[0], "caution": factors[1], "limit": ticks[0], "spent": ticks[1]}


def in_batches(function: Callable[..., Arrays], most: int, **inputs: np.ndarray) -> Arrays:
    """Call `function` on batches of at most `most` rows, one for each core at a time."""
    rows = len(next(iter(inputs.values())))
    if not rows:  # LiteRT takes no empty input: ask it for the shapes of one row.
        one_row = {name: np.zeros((1, *x.shape[1:]), x.dtype) for name, x in inputs.items()}
        return {name: x[:0] for name, x in function(**one_row).items()}
    if rows <= most:
        return function(**inputs)
    cores = os.process_cpu_count() or 1
    size = math.ceil(rows / (cores * math.ceil(rows / most / cores)))  # So that the cores finish together.

    def one(start: int) -> Arrays:
        return function(**{name: x[start : start + size] for name, x in inputs.items()})

    with ThreadPoolExecutor(cores) as threads:
        return joined(threads.map(one, range(0, rows, size)))


def joined(results: Iterable[Arrays]) -> Arrays:
    parts = list(results)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _per_row(rows: int, dtype: type, *amounts: Amount) -> np.ndarray:
    """`[amounts, rows]`. One array for all, since each allocation adds to the latency of a single row."""
    table: np.ndarray = np.empty((len(amounts), rows), dtype)
    for place, amount in enumerate(amounts):
        table[place] = amount
    return table


def _float32(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32, copy=False)
