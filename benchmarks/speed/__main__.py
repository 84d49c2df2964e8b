from functools import partial

from benchmarks import speed
from benchmarks.runs import Bench, table
from benchmarks.speed import agent, commands, encoder, inference, selection

PARTS = {
    "agent": agent.measure,
    "encoder": encoder.measure,
    "number_formats": encoder.number_formats,
    "selection": selection.measure,
    "batches": inference.batches,
    "steps": inference.steps,
    "signatures": inference.signatures,
    "commands": commands.interfaces,
    "growth": commands.growth,
    "memory_cap": commands.memory_cap,
}

bench = Bench(speed.__doc__, list(PARTS))
for name in bench.parts:
    header, *rows = bench.kept(f"speed-{name}", partial(PARTS[name], bench))
    table(header, rows)
