"""The options that state the decision: what they do to a model, and what is refused before training."""

import re

import numpy as np
import pandas as pd
import pytest

import aeddqn_tf
from aeddqn_tf import AEDDQNClassifier, InputError
from aeddqn_tf.acquisition.rules import features_by_rule
from aeddqn_tf.cli import main
from aeddqn_tf.form.app import create_app
from aeddqn_tf.form.history import History
from tests.conftest import RULES, patients
from tests.ledger import Ledger

SMALL = {"agent": {"updates": 120, "width": 32, "batch": 512, "environments": 256, "collect": 200}}


def with_rules(**rules):
    """A costs file for `patients`, from `feature="delayed,always,requires"`."""
    names = patients(1, 0).columns[1:-1]
    return "feature,cost,delayed,always,requires\n" + "".join(f"{name},1,{rules.get(name, ',,')}\n" for name in names)


@pytest.mark.parametrize(
    ("costs", "options", "named"),
    [
        (with_rules(age=",,noise", noise=",,age"), "", "circular rule: 'age' requires 'noise' requires 'age'"),
        (with_rules(age=",,age"), "", "'age' requires 'age'"),
        (with_rules(age=",,height"), "", "'height', which names no feature"),
        (with_rules(age=",,Blood type=C"), "", "'Blood type=C', which no case can meet"),
        (with_rules(age=",yes,noise"), "", "'age' is always bought, but requires 'noise'"),
        (with_rules(age="soon,,"), "", "delayed of 'age' is 'soon'"),
        (RULES, "--max-rounds 1", "'enzyme' takes 2 rounds"),
        (with_rules(age=",yes,", noise=",yes,"), "--max-features 1", "always need 2: 'age', 'noise'"),
        (RULES, "--max-features 0", "max features is 0"),
        (RULES, "--max-rounds 0", "max rounds is 0"),
        (RULES, "--round-cost -1", "round cost is -1"),
        (RULES, "--round-cost nan", "round cost is nan"),
        (RULES, "--round-cost inf", "round cost is inf"),
        (RULES, "--metric f1", "no metric 'f1'"),
        (RULES, "--min-recall 0.9", "Write CLASS=R"),
        (RULES, "--min-recall sick=0.9", "'sick'"),
        (RULES, "--min-recall acute=95", "'acute' is '95'. Give a share above 0 and below 1, such as 0.95 or 95%"),
        (RULES, "--min-recall acute=1", "min recall of 'acute' is '1'"),
        (RULES, "--min-recall acute=0.9 --min-recall acute=0.8", "names a class twice"),
        (RULES, "--max-error 0", "max error is '0'"),
        (RULES, "--max-error low", "max error is 'low'"),
        (RULES, "--out costs.csv", "costs.csv is not a folder. Give a folder as --out"),
        (RULES, "--export-dir costs.csv/model", "costs.csv is not a folder. Give a folder as --export-dir"),
        (RULES, "--known-column brought", "'brought'"),
    ],
    ids=lambda text: "" if "\n" in text else text,
)
def test_what_cannot_be_meant_is_refused_by_name(tmp_path, monkeypatch, capsys, costs, options, named):
    monkeypatch.chdir(tmp_path)
    patients(100, 0).to_csv("t.csv", index=False)
    (tmp_path / "costs.csv").write_text(costs)
    assert main(f"train --dataset t.csv --label diagnosis --id patient --costs costs.csv {options}".split()) == 2
    assert named in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["costs.csv", "t.csv"]


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"max_rounds": 1.5}, "max rounds is 1.5"),
        ({"max_features": "3"}, "max features is '3'"),
        ({"round_cost": "free"}, "round cost is 'free'"),
        ({"min_recall": {2: 0.9}}, "'2'"),
        ({"min_recall": {1: None}}, "min recall of '1' is None"),
        ({"min_recall": 0.9}, "Write CLASS=R"),
        ({"max_error": 1}, "max error is 1"),
        ({"metric": len}, "no metric"),
    ],
)
def test_the_estimator_refuses_them_too(parameters, named):
    with pytest.raises(InputError, match=named):
        AEDDQNClassifier(**parameters).fit(np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2)


def test_a_hard_limit_below_what_is_always_bought_is_refused(rules_run, capsys):
    message = "at least 1, for what is always bought: 'smoker'"
    assert main(["predict", str(rules_run.export), str(rules_run.root / "test.csv"), "--max-cost=0.5"]) == 2
    assert message in capsys.readouterr().err
    with pytest.raises(InputError, match=message):
        aeddqn_tf.score_policy(rules_run.folder, None, max_cost=0.5)


@pytest.mark.parametrize("terms", [{}, {"budget": 0}, {"price": 0}, {"max_cost": 1}, {"max_cost": 17}])
def test_the_rules_of_a_costs_file_hold_in_a_trained_model(rules_run, terms):
    model, record = aeddqn_tf.load(rules_run.export), aeddqn_tf.load_record(rules_run.folder)
    table = pd.read_csv(rules_run.root / "test.csv")
    rows = model.predict(table, **terms)
    assert rows.features.str.contains("smoker").equals(table.smoker.notna())
    assert (table.smoker[rows.features.str.contains("Blood type")] == "no").all()
    assert rows.features[rows.features.str.contains("marker")].str.contains("noise").all()  # It comes with the draw.
    for row in range(50):
        ledger, case = Ledger(record.costs, record.values["test"][row, :, 0]), table.iloc[row]

        def fetch(names, ledger=ledger, case=case):
            if names != ["age"]:
                ledger.order(model.description.find(names))
            return case

        model.acquire(fetch, batch=True, **terms)
        ledger.close(terms.get("max_cost", np.inf))
        assert (float(ledger.spent), ledger.rounds) == (rows.cost[row], rows.rounds[row])


def test_an_outside_policy_pays_for_what_is_always_bought(rules_run):
    point = aeddqn_tf.score_policy(rules_run.folder, lambda values, _: [6] * len(values))
    assert point["mean_cost"] == pd.read_csv(rules_run.root / "test.csv").smoker.notna().mean()


def test_the_guarantees_hold_on_new_rows_however_the_point_is_chosen(guaranteed_run):
    model, table = aeddqn_tf.load(guaranteed_run.export), patients(6000, 2)
    assert sum(note.startswith("Guarantee") for note in model.description.notes) == 2
    choices = [{"budget": budget} for budget in model.curve.mean_cost[::3]]
    for terms in [{}, *choices, {"price": 0.03}, {"max_cost": 3}, {"max_cost": 14}, {"budget": 9, "max_cost": 15}]:
        rows = model.predict(table, **terms)
        right, answered = rows.prediction == table.diagnosis, ~rows.refer
        # A guarantee may fail one time in ten, but not by much.
        assert (right | rows.refer)[table.diagnosis == "acute"].mean() > 0.9 - 0.025, terms
        assert (~right & answered).sum() <= (0.1 + 0.025) * answered.sum(), terms
    assert model.predict(table).refer.mean() < 0.2 < model.predict(table, budget=0).refer.mean()


@pytest.fixture(scope="module")
def fitted():
    """Three of eight columns matter. Half of the rows bring the first with them. The rows that weigh little, and those
    that weigh nothing, have the opposite label."""
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(3000, 8))).add_prefix("x")
    y = x.x0 + x.x3 + x.x5 > 0
    x["brought"], weights = random.choice(["", "x0"], len(x)), random.choice([0, 0.02, 0.02, 1, 1], len(x))
    classifier = AEDDQNClassifier(config=SMALL, known_column="brought", max_features=3)
    return classifier.fit(x, y ^ (weights < 1), sample_weight=weights), x, y


def test_rows_count_by_their_weight(fitted):
    classifier, x, y = fitted
    assert classifier.score(x, y) > 0.9


def test_max_features_keeps_the_best_and_reads_no_other(fitted):
    classifier, x, _ = fitted
    rows = classifier.model_.predict(x, price=0)
    assert set("|".join(rows.features).split("|")) == {"x0", "x3", "x5"}
    pd.testing.assert_frame_equal(classifier.model_.predict(x[["x0", "x3", "x5", "brought"]], price=0), rows)
    assert classifier.model_.next_step([{"x1": 1e6}]) == classifier.model_.next_step([{}])


def test_what_a_row_brings_is_used_and_costs_nothing(fitted):
    classifier, x, y = fitted
    brings, model = x.brought == "x0", classifier.model_
    assert model.predict(x, price=0).cost.equals(3.0 - brings)
    right = model.predict(x, budget=0).prediction == np.where(y, *model.classes[::-1])
    assert right[brings].mean() > 0.65 and right[~brings].mean() < 0.55
    rows = model.predict(x[brings].head(20))
    for row, case in x[brings].head(20).iterrows():
        assert "|".join(model.acquire(case.get, {"x0": case.x0}).features) == rows.features[row]


@pytest.mark.parametrize("arguments", ["ask m --budget", "ask m --price", "ask m --max-cost", "train --round-cost"])
def test_an_amount_with_a_comma_is_refused_with_the_fix(capsys, arguments):
    with pytest.raises(SystemExit):
        main([*arguments.split(), "20,5"])
    assert "'20,5' is not a plain number. Write it as 20.5" in capsys.readouterr().err


def test_evaluate_remarks_on_a_file_once(table_run, tmp_path, capsys):
    (path := tmp_path / "titled.csv").write_text("Ward 3\n" + patients(20, 2).to_csv(index=False))
    assert main(["evaluate", str(table_run.export), "--dataset", str(path)]) == 0
    assert capsys.readouterr().err.count("the header is taken to be row 2") == 1


def test_the_threshold_of_a_required_recall_is_stated(guaranteed_run):
    model = aeddqn_tf.load(guaranteed_run.export)
    page = create_app(model, "patients", budget=0).test_client().post("/", data={"do": "begin"}).text
    stated = float(re.search(r"To find at least 90% of \S+acute.*? is ([\d.]+)% or more", page)[1])
    assert stated / 100 == pytest.approx(model.description.curve[0]["accept_from"][0], rel=0.05)
    assert "told to find at least 90 in 100 cases of “acute”" in (guaranteed_run.folder / "report.html").read_text()


def test_the_rules_that_were_read_are_named(rules_run):
    record = aeddqn_tf.load_record(rules_run.folder)
    assert features_by_rule(record.costs, record.features.tolist()) == {
        "Always bought": ["smoker"],
        "Delayed": ["Blood type", "marker", "enzyme", "noise"],
        "Only after 'smoker'": ["Blood type"],
        "Only after 'marker'": ["enzyme"],
    }


def test_the_form_says_what_part_of_a_price_is_shared(rules_run):
    client = create_app(aeddqn_tf.load(rules_run.export), "patients", price=0).test_client()
    assert "paid once" not in client.post("/", data={"do": "begin"}).text
    case = History(aeddqn_tf.load(rules_run.export).description, {"age": 50.0, "smoker": "yes"}).to_json()
    assert "Of that, 3.60 is paid once" in client.post("/", data={"case": case}).text
