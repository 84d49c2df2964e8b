"""Default settings on tables that have none of their own, against the tree and the static subset."""

from typing import Any

import numpy as np
from sklearn import datasets

from benchmarks.runs import Bench, cell, table

SEEDS = range(3)


def main() -> None:
    bench = Bench(__doc__)
    cases: dict[str, list[Any]] = {
        name: bench.dataset(name) for name in ("horse_colic", "german_credit", "mammography")
    }
    for name in ("wine", "breast_cancer", "digits"):
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
        cases[f"{name}_table"] = [
            "--dataset",
            bench.file(f"{name}.csv", frame.to_csv(index=False)),
            "--label",
            "target",
        ]

    rows = []
    for name, options in cases.items():
        runs = [bench.train(f"{name}-{seed}", *options, "--seed", seed) for seed in SEEDS]
        row = [name, cell([run["test"] for run in runs])]
        for baseline in ("tree", "static"):
            points = [point for run in runs for point in run["curves"][baseline]]
            leads = np.array([p["agent"]["accuracy"] - p["accuracy"] for p in points])
            noise = 2 * np.array([p["agent_lead_se"] for p in points])
            row.append(f"{100 * leads.mean():+.1f} ({(leads > noise).sum()}/{(leads < -noise).sum()}/{len(points)})")
        whole = [run["baseline_points"]["all_features"] for run in runs]
        rows.append([*row, cell([p["agent"] for p in whole], cost=False), cell(whole, cost=False)])
    table(["Table", "Default point", "Lead over tree", "Lead over static", "Agent's top", "All features"], rows)

    mistakes = bench.file("credit_mistakes.csv", "true,good,bad\ngood,0,100\nbad,500,0\n")
    stakes: dict[str, list[Any]] = {
        "mammography": ["--class-weights", "balanced"],
        "german_credit": ["--mistake-costs", mistakes],
    }
    alone = ["--config", bench.file("no_baselines.toml", "[evaluation]\nbaselines = false")]
    rows = []
    for name, options in stakes.items():
        for variant, extra in ((name, []), (f"{name}-weighted", [*options, *alone])):
            tests = [bench.train(f"{variant}-{seed}", *cases[name], *extra, "--seed", seed)["test"] for seed in SEEDS]
            recall = ", ".join(f"{c} {100 * np.mean([t['recall'][c] for t in tests]):.1f}" for c in tests[0]["recall"])
            total = f"{np.mean([t['total_cost'] for t in tests]):.1f}" if "total_cost" in tests[0] else ""
            rows.append([variant, cell(tests), recall, total])
    table(["Run", "Default point", "Recall", "Total cost"], rows)


if __name__ == "__main__":
    main()
