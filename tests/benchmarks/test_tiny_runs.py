"""Each benchmark of accuracy, at a tiny size."""

import re

from aeddqn_tf.settings import load_settings
from benchmarks import ablation, acquisition, guarantees, paper_table
from benchmarks.runs import cell

SCORE = r"\d+\.\d\d ± \d+\.\d\d"


def test_a_cell_is_the_mean_over_seeds():
    points = [{"accuracy": a, "accuracy_se": 0.01, "mean_cost": cost} for a, cost in ((0.9, 2), (0.8, 3))]
    assert cell(points) == "85.00 ± 1.00 at 2.50"


def test_each_variant_of_the_ablation_changes_the_settings():
    variants = [load_settings(["columns", variant]) for variant in ablation.AGENT_VARIANTS.values()]
    assert len(set(variants)) == len(variants)


def test_paper_table(tiny, capfd):
    paper_table.main([*tiny, "cifar10"])
    printed = capfd.readouterr().out
    assert re.search(rf"\| cifar10( \| {SCORE} at \S+){{3}} \|", printed)
    assert re.search(rf"\| cifar10-0( \| {SCORE} at \S+){{3}}( \| {SCORE}){{2}} \|", printed)


def test_acquisition(tiny, capfd):
    acquisition.main([*tiny, "thyroid", "cifar10"])
    printed = capfd.readouterr().out
    assert float(re.search(rf"`--max-cost 25` \| {SCORE} at (\S+)", printed)[1]) <= 25
    assert re.search(rf"\| thyroid \| all_features \| {SCORE} at ", printed)
    assert re.search(rf"\| cifar10-0 \| {SCORE} at 8.00", printed)


def test_ablation(tiny, capfd, monkeypatch):
    monkeypatch.setattr(ablation, "AGENT_VARIANTS", {"No teacher": ablation.AGENT_VARIANTS["No teacher"]})
    ablation.main([*tiny, "thyroid", "encoder"])
    printed = capfd.readouterr().out
    assert re.search(r"\| No teacher \| \d+\.\d / \d+\.\d \|", printed)
    assert re.search(r"\| No noise before the class head( \| \d+\.\d){4} \|", printed)


def test_guarantees(capsys, monkeypatch):
    monkeypatch.setattr(guarantees, "SAMPLES", 3)
    guarantees.main()
    assert re.search(r"\| recall \| calibrated \| [23] \| 9\d\.\d%", capsys.readouterr().out)
