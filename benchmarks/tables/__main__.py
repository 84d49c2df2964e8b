"""Run every table beside CEGB and the ordinary models, print the figures, and draw OUT/tables.png.

Finished results are kept by table and seed. Delete OUT/agent to run the agent again beside the same peers.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.runs import TINY
from benchmarks.tables.catalogue import TABLES, write_files
from benchmarks.tables.figures import Results, show_figures
from benchmarks.tables.jobs import Job
from benchmarks.tables.picture import draw
from benchmarks.tables.workers import run_all


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    out, configs = options.out / "tiny" if options.tiny else options.out, options.config
    if options.tiny:
        out.mkdir(parents=True, exist_ok=True)
        (out / "tiny.toml").write_text(f"{TINY}evaluation.baselines = false\n")
        configs = [out / "tiny.toml", *configs]
    jobs = {}
    for name in options.only:
        files = write_files(TABLES[name], options.data, out / "data" / name, options.tiny)
        jobs[name] = [Job(name, seed, files, out, configs, options.tiny) for seed in range(options.seeds)]

    work = {}
    for job in (job for seeds in jobs.values() for job in seeds):
        if job.files.table.peers and not job.peers_file.exists():
            work[f"{job.name}, seed {job.seed}, peers"] = job.run_peers
        if not options.peers_only and not job.agent_file.exists():
            work[f"{job.name}, seed {job.seed}, agent"] = job.run_agent
    run_all(work, options.jobs)

    if not options.peers_only:
        every = [Results.of(seeds) for seeds in jobs.values()]
        show_figures(every)
        if compared := [results for results in every if results.peers]:
            draw(compared, out / "tables.png")
            print(f"Picture: {out / 'tables.png'}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tables", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder of data sets that docs/results.md describes")
    add("--out", type=Path, default=Path("runs/benchmarks/tables"))
    add("--only", nargs="+", choices=TABLES, default=TABLES, metavar="TABLE", help=f"of: {', '.join(TABLES)}")
    add("--seeds", type=int, default=3, help="how many (default: 3)")
    add("--jobs", type=int, default=1, help="processes, each on one core (default: 1)")
    add("--config", type=Path, action="append", default=[], help="the agent's settings, in place of the defaults")
    add("--peers-only", action="store_true", help="run and keep the peers, and leave out the agent")
    add("--tiny", action="store_true", help="few rows, penalties and updates: a check that everything runs")
    return parser


if __name__ == "__main__":
    main()
