"""Pixels, patches and priced tests; and the latents of `paper_table`, which runs first, against the static subset."""

import numpy as np

import aeddqn_tf
from aeddqn_tf.evaluation.scores import Outcome
from benchmarks.runs import Bench, Metrics, cell, table

# Each case: its data, options and seeds, and the mean budgets and hard limits at which it is shown.
CASES: dict[str, tuple[str, list[str], int, list[float], list[float]]] = {
    "pixels": ("mnist", ["--features", "pixels"], 1, [8, 10, 15], [5, 10, 20]),
    "patches": ("mnist", ["--features", "patches:2"], 1, [5, 7.5], [5, 10]),
    "spam": ("spam", [], 3, [6, 8], [5, 10, 25]),
    "thyroid": ("thyroid", [], 3, [24], [25]),
}


def outcome(bench: Bench, run: str, **terms: float) -> Metrics:
    """The export's score on test data."""
    record = aeddqn_tf.load_record(bench.out / run)
    found = Outcome.of(aeddqn_tf.load(bench.train(run)["export"]).run_values(record.values["test"], **terms))
    return record.score(found)


def main() -> None:
    bench = Bench(__doc__)
    rows, runs = [], {}
    for case, (data, options, seeds, budgets, limits) in CASES.items():
        runs[case] = names = [f"{case}-{seed}" for seed in range(seeds)]
        first, *_ = (
            bench.train(name, *bench.dataset(data), *options, "--seed", seed) for seed, name in enumerate(names)
        )
        for terms in [{}, *({"budget": b} for b in budgets), *({"max_cost": b} for b in limits)]:
            label = ", ".join(f"`--{key.replace('_', '-')} {value}`" for key, value in terms.items()) or "default"
            rows.append([case, label, cell([outcome(bench, name, **terms) for name in names])])
        rows.append([case, "seconds, peak GB", f"{first['seconds']['total']:.0f}, {first['peak_memory_gb']:.1f}"])
    table(["Data", "Terms", "Accuracy at mean cost"], rows)

    rows = []
    for case in ("spam", "thyroid"):
        points = [bench.with_all_rows(name)["baseline_points"] for name in runs[case]]
        for key in points[0]:
            theirs, ours = [p[key] for p in points], [p[key]["agent"] for p in points]
            balanced = [f"{100 * np.mean([p['balanced_accuracy'] for p in side]):.1f}" for side in (theirs, ours)]
            noise = f"{200 * np.mean([p['agent_lead_se'] for p in theirs]):.2f}"
            rows.append([case, key, cell(theirs), cell(ours), noise, *balanced])
    table(["Data", "Baseline", "Its result", "Agent at that budget", "Noise", "Its balanced", "Agent's balanced"], rows)

    rows = []
    for name in ("fashion_mnist-0", "cifar10-0"):
        for static in bench.with_all_rows(name)["curves"]["static"]:
            if (size := static["mean_features"]) in (8, 16):
                rows.append([name, cell([static]), *(cell([outcome(bench, name, budget=size / n)]) for n in (2, 3))])
    table(["Latents", "Static subset", "Agent, half as many", "Agent, a third as many"], rows)


if __name__ == "__main__":
    main()
