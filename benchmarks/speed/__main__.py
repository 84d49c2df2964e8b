from collections.abc import Sequence
from functools import partial

from benchmarks import speed
from benchmarks.runs import Bench, table
from benchmarks.speed import agent, commands, encoder, inference, selection

PARTS = {
    "agent": agent.measure,
    "encoder": encoder.measure,
    "selection": selection.measure,
    "batches": inference.batches,
    "signatures": inference.signatures,
    "commands": commands.interfaces,
    "growth": commands.growth,
    "memory_cap": commands.memory_cap,
}


def main(arguments: Sequence[str] | None = None) -> None:
    bench = Bench(speed.__doc__, list(PARTS), arguments)
    for name in bench.parts:
        header, *rows = bench.kept(f"speed-{name}", partial(PARTS[name], bench))
        table(header, rows)


if __name__ == "__main__":
    main()
