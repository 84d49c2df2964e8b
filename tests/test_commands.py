import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from PIL import Image
from sklearn.datasets import load_digits

import aeddqn_tf
from aeddqn_tf.acquisition.terms import NEVER
from aeddqn_tf.cli import main
from aeddqn_tf.commands.summary import cheaper_budget
from aeddqn_tf.inference.runtime import Runtime
from aeddqn_tf.report.measures import MEASURES

SCRIPTS = Path(__file__).parents[1] / "scripts"


def altered(run, folder, **changes):
    """A copy of the run's export, which says something else about itself."""
    path = shutil.copytree(run.export / "1", folder / "1") / "assets.extra/description.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


def predict(capsys, *arguments):
    capsys.readouterr()
    assert main(["predict", *map(str, arguments)]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), keep_default_na=False)


def test_metrics_hold_what_scripts_rely_on(table_run):
    metrics, keys = table_run.metrics, {"accuracy", "balanced_accuracy", "mean_cost", "mean_features"}
    assert keys <= metrics["test"].keys()
    for name in ("agent", "agent_hard", "static", "tree"):
        assert len(metrics["curves"][name]) > 2 and all(keys <= point.keys() for point in metrics["curves"][name])
    assert metrics["baselines"]["svm"] > 0.8 and metrics["baselines"]["all_features"] > 0.8
    assert metrics["seconds"]["total"] > metrics["seconds"]["agent"] > 0


def test_tensorboard_shows_the_papers_figure_and_reconstructions(latent_run):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    tags = set(EventAccumulator(str(latent_run.folder / "logs")).Reload().Tags()["tensors"])
    agent = {"average_reward", "accuracy", "features_bought", "q_loss", "updates_per_second"}
    assert {f"agent/{name}" for name in agent} | {
        "encoder/reconstructions",
        "encoder/loss",
        "settings",
    } <= tags


def test_predict_repeats_the_runs_own_rows_whatever_the_column_order(table_run, tmp_path, capsys):
    table = pd.read_csv(table_run.root / "test.csv")
    table[table.columns[::-1]].drop(columns="diagnosis").assign(extra=1).to_csv(tmp_path / "new.csv", index=False)
    rows, saved = (
        predict(capsys, table_run.export, tmp_path / "new.csv"),
        pd.read_csv(table_run.folder / "test.csv"),
    )
    assert rows.id.tolist() == table.patient.tolist()
    assert rows.features.tolist() == saved.features.fillna("").tolist()
    assert (rows.prediction == table.diagnosis).mean() == table_run.metrics["test"]["accuracy"]


def test_unseen_categories_are_reported(table_run, tmp_path, capsys):
    pd.read_csv(table_run.root / "test.csv").head(3).assign(smoker="ja").to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(table_run.export), str(tmp_path / "new.csv")]) == 0
    assert "smoker: 3 of 3 values are none of the model's categories" in capsys.readouterr().err


def test_predict_reads_files_as_training_read_arrays(latent_run, tmp_path, capsys):
    images = (load_digits().images[:6] * 15).astype(np.uint8)
    (tmp_path / "in").mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).convert("RGB" if index % 2 else "L").save(tmp_path / "in" / f"{index}.PNG")
    np.savez(tmp_path / "x.npz", x=images)
    files, array = (predict(capsys, latent_run.export, tmp_path / name) for name in ("in", "x.npz"))
    assert files.features.tolist() == array.features.tolist()
    assert files.confidence.to_numpy() == pytest.approx(array.confidence, abs=1e-4)


def test_evaluate_scores_a_file_and_splits_it(table_run, capsys):
    assert (
        main(
            [
                "evaluate",
                str(table_run.export),
                "--dataset",
                str(table_run.root / "test.csv"),
                "--by",
                "smoker",
            ]
        )
        == 0
    )
    printed = capsys.readouterr().out
    assert f"{100 * table_run.metrics['test']['accuracy']:.2f}%" in printed
    assert all(word in printed for word in ("validation", "marker", "By smoker", "(blank)"))


def test_next_step_takes_a_batch_and_respects_what_cannot_be_had(table_model):
    steps = table_model.next_step([{}, {"AGE": 50}, {"age": 50}], unavailable=[[], [], table_model.features])
    assert (steps[0].feature, steps[0].cost) == ("age", 0)
    assert steps[1].cost > 0 and steps[2].feature is None
    with pytest.raises(aeddqn_tf.InputError, match="no feature 'height'"):
        table_model.next_step([{"height": 2}])


def test_ask_repeats_a_slip_and_ends_where_predict_does(table_run, table_model, monkeypatch, capsys):
    row = pd.read_csv(table_run.root / "test.csv").dropna().head(1).assign(enzyme=np.nan)
    slipped = set()

    def keyboard(prompt):
        name = prompt.removesuffix(" = ")
        if name not in slipped:
            slipped.add(name)
            return "oops"
        return "unknown" if name == "enzyme" else str(row[name].item())

    monkeypatch.setattr("builtins.input", keyboard)
    assert main(["ask", str(table_run.export), "--known", f"age={row.age.item()}"]) == 0
    printed, whole = capsys.readouterr().out, table_model.predict(row).iloc[0]
    assert "age" not in slipped and printed.count("oops") == len(slipped) > 0
    assert (
        f"Answer: {whole.prediction} " in printed
        and f"Bought: {whole.features}. Total cost: {whole.cost:g}." in printed
    )


def test_repeating_a_finished_run_changes_nothing(table_run):
    before = table_run.metrics
    assert main(table_run.arguments) == 0
    assert table_run.metrics == before and not (table_run.export / "2").exists()


@pytest.mark.slow
def test_a_finished_run_exports_the_same_model_to_a_new_folder(table_run, table_model, tmp_path):
    assert main([*table_run.arguments, "--export-dir", str(tmp_path)]) == 0
    rows = table_run.root / "test.csv"
    pd.testing.assert_frame_equal(aeddqn_tf.load(tmp_path).predict(rows), table_model.predict(rows))


@pytest.mark.slow
@pytest.mark.parametrize(("same", "scored"), [(True, "1"), (False, "2")])
def test_a_resumed_run_reuses_an_export_only_if_it_is_the_same_model(patch_run, tmp_path, same, scored):
    run, export = shutil.copytree(patch_run.folder, tmp_path / "run"), shutil.copytree(patch_run.export, tmp_path / "m")
    (run / "metrics.json").unlink()
    if not same:
        path = export / "1/assets.extra/description.json"
        about = json.loads(path.read_text())
        about["curve"][-1]["accuracy"] = 0.5
        path.write_text(json.dumps(about))
    assert main([*patch_run.arguments, f"--out={run}", f"--export-dir={export}"]) == 0
    assert Path(json.loads((run / "metrics.json").read_text())["export"]).name == scored


def test_a_folder_takes_one_run_and_one_writer(table_run, capsys):
    assert main([*table_run.arguments, "--seed", "1"]) == 2
    with FileLock(table_run.folder / ".lock"):
        assert main(table_run.arguments) == 2
    errors = capsys.readouterr().err
    assert "other data, costs, settings or seed" in errors and "Another run" in errors


@pytest.mark.slow
def test_an_encoder_is_reused_only_on_its_own_data(latent_run, train_quickly, tmp_path, capsys):
    (tmp_path / "other.toml").write_text("[agent]\ndiscount = 0.3")
    run = train_quickly(tmp_path, "--encoder", latent_run.folder, "--config", tmp_path / "other.toml")
    ours, theirs = (aeddqn_tf.load_record(r.folder).values["test"] for r in (run, latent_run))
    assert np.array_equal(ours, theirs)
    assert (run.folder / "encoder.npz").read_bytes() == (latent_run.folder / "encoder.npz").read_bytes()
    assert main([*run.arguments, "--seed", "1"]) == 2
    assert "has no encoder for this data" in capsys.readouterr().err


@pytest.mark.parametrize("damage", ["assets.extra/litert/turn.tflite", "assets.extra/description.json", None])
def test_a_damaged_or_newer_export_gets_a_message(table_run, tmp_path, capsys, damage):
    copy = shutil.copytree(table_run.export / "1", tmp_path / "1")
    about = copy / "assets.extra/description.json"
    (copy / damage).write_bytes(b"torn") if damage else about.write_text(json.dumps({"format": 99}))
    assert main(["predict", str(copy), str(table_run.root / "test.csv")]) == 2
    assert ("damaged" if damage else "Upgrade") in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("train --dataset missing.csv --label y", "missing.csv"),
        ("train --config nothing", "nothing"),
        ("train --features columns", "columns"),
        ("predict nowhere x.csv", "nowhere"),
        ("predict {model} missing.csv", "missing.csv"),
        ("ask {model} --budget -1", "budget"),
        ("ask {model} --known height=2", "height"),
    ],
)
def test_errors_come_before_tensorflow_with_status_2(table_run, tmp_path, arguments, named):
    command, *rest = arguments.format(model=table_run.export).split()
    script = [sys.executable, "-X", "importtime", SCRIPTS / f"{command}.py", *rest]
    done = subprocess.run(script, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and named in done.stderr.splitlines()[-1]
    assert "tensorflow" not in done.stderr and "Traceback" not in done.stderr


def test_train_says_how_to_install_tf_agents(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tf_agents", None)
    assert main(["train"]) == 2
    assert "pip install --no-deps tf-agents==0.19.0" in capsys.readouterr().err


def test_a_run_that_diverges_says_so_and_exports_nothing(tmp_path, capsys):
    (tmp_path / "wild.toml").write_text("[agent]\nlearning_rate = 1e30\nwidth = 16\nbatch = 64\nenvironments = 32")
    places = [f"--config={tmp_path / 'wild.toml'}", f"--out={tmp_path / 'run'}", f"--export-dir={tmp_path / 'model'}"]
    assert main(["train", "--features", "patches:4", *places]) == 2
    assert "diverged" in capsys.readouterr().err and not list((tmp_path / "model").iterdir())


@pytest.mark.parametrize(
    ("budgets", "option"), [([0, 1], []), ([0, 4, 10], []), ([0, 2, 7.00001, 9, 10], ["--budget", "7.001"])]
)
def test_the_suggested_budget_is_a_point_that_keeps_half_of_the_gain(budgets, option):
    curve = [{"mean_cost": budget, "accuracy": budget / 10} for budget in budgets]
    assert cheaper_budget(curve, curve[-1], MEASURES["accuracy"]).split()[:2] == option


def test_predict_keeps_a_blank_row_and_remarks_on_a_missing_identifier(table_run, tmp_path, capsys):
    header = "name,age,smoker,Blood type,marker,enzyme,noise\n"
    (path := tmp_path / "new.csv").write_text(f"{header}ann,50,no,A,1,1,1\n,,,,,,\n\nbo,60,no,O,2,1,1\n")
    assert main(["predict", str(table_run.export), str(path)]) == 0
    printed = capsys.readouterr()
    rows = pd.read_csv(io.StringIO(printed.out))
    assert (rows.id.tolist(), rows.cost[1], rows.columns[-1]) == ([1, 2, 3], 0, "warning")
    assert "no column 'patient'" in printed.err
    assert predict(capsys, table_run.export, path, "--id", "name").id.tolist() == ["ann", "", "bo"]
    assert main(["predict", str(table_run.export), str(path), "--id", "patient"]) == 2
    path.write_text(header)
    empty = predict(capsys, table_run.export, path)
    assert (len(empty), list(empty.columns)) == (0, list(rows.columns))


@pytest.mark.parametrize("spent", [-1, np.nan, [0, 1, 2], "much"])
def test_what_was_spent_must_be_an_amount(table_model, spent):
    with pytest.raises(aeddqn_tf.InputError, match="spent is"):
        table_model.next_step([{}, {}], spent=spent)


def test_evaluate_says_that_a_folder_may_hold_training_images(patch_run, tmp_path, capsys):
    for row, image in enumerate(load_digits().images[:4]):
        for split in ("train", "test"):
            (folder := tmp_path / split / str(row)).mkdir(parents=True)
            Image.fromarray((image * 15).astype(np.uint8)).save(folder / "0.png")
    for folder, remarked in ((tmp_path / "train", True), (tmp_path, False)):
        assert main(["evaluate", str(patch_run.export), "--dataset", str(folder)]) == 0
        assert ("Every image is scored" in capsys.readouterr().out) == remarked


def test_patches_of_another_size_are_another_model(patch_run, tmp_path, capsys):
    """Sides of 4 and 5 both cut a digit into the same four named patches."""
    about = json.loads((patch_run.export / "1/assets.extra/description.json").read_text())
    (path := tmp_path / "1/assets.extra/description.json").parent.mkdir(parents=True)
    path.write_text(json.dumps(about | {"features": ["r0c0", "r0c1", "r1c0", "r1c1"], "numbers": 16}))
    assert main(["train", "--features", "patches:5", f"--export-dir={tmp_path}", f"--out={tmp_path / 'run'}"]) == 2
    assert "differs from this model in its size of a feature," in capsys.readouterr().err


def test_the_suggested_budget_stands_beside_the_default_one():
    curve = [{"mean_cost": budget, "accuracy": budget / 41} for budget in (0, 30, 41)]
    assert cheaper_budget(curve, curve[-1], MEASURES["accuracy"]) == " --budget 30  # The default is 41."


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("aeddqn_tf.data.tables.delimited._PART_CHARACTERS", 0)
    monkeypatch.setattr("aeddqn_tf.data.tables.delimited._CHARACTERS_PER_COLUMN", 1000)


def test_predict_writes_a_file_of_many_parts_as_one_table(table_run, table_model, small_parts, capsys):
    path = table_run.root / "train.csv"
    rows, table = predict(capsys, table_run.export, path, "--max-cost", 13), pd.read_csv(path)
    assert rows.id.tolist() == table.patient.tolist()
    assert rows.features.tolist() == table_model.predict(table, max_cost=13).features.tolist()


def test_predict_looks_for_a_wrong_unit_beyond_the_first_part(table_run, small_parts, tmp_path, capsys):
    table = pd.read_csv(table_run.root / "train.csv")
    table.loc[400:, "age"] *= 12
    table.to_csv(tmp_path / "months.csv", index=False)
    assert main(["predict", str(table_run.export), str(tmp_path / "months.csv")]) == 2
    assert "'age' is far outside" in capsys.readouterr().err


def test_what_each_row_brings_reaches_the_model_in_every_batch(table_run, tmp_path, monkeypatch, capsys):
    batches, run = [], Runtime.run
    monkeypatch.setattr(Runtime, "run", lambda *arguments: batches.append(arguments[2]) or run(*arguments))
    monkeypatch.setattr("aeddqn_tf.serving.model.PART_CELLS", 0)
    table = pd.read_csv(table_run.root / "train.csv")
    table.assign(brought=np.where(table.index % 3, "", "marker")).to_csv(tmp_path / "new.csv", index=False)
    predict(capsys, altered(table_run, tmp_path, known_column="brought"), tmp_path / "new.csv")
    assert len(batches) == 2
    assert np.argwhere(np.concatenate(batches)).tolist() == [[row, 3] for row in range(0, len(table), 3)]


def evaluate(capsys, export, path, *options):
    """The lines that it prints, with single spaces."""
    assert main(["evaluate", str(export), "--dataset", str(path), *map(str, options)]) == 0
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_evaluate_sets_a_budget_beside_its_own_point_on_validation_data(table_run, table_model, capsys):
    path, description = table_run.root / "test.csv", table_model.description
    halfway = description.default // 2
    point, rates = description.curve[halfway], description.usage[halfway]["purchases"]
    lines = evaluate(capsys, table_run.export, path, "--budget", point["mean_cost"])
    rows = table_model.predict(path, budget=point["mean_cost"])
    costs = next(line for line in lines if line.startswith("mean cost")).split()[2:]
    assert list(map(float, costs)) == pytest.approx([rows.cost.mean(), point["validation_cost"]], abs=0.005)
    feature = max(rates, key=rates.get)
    assert f"{feature} {rows.features.str.contains(feature).mean():.1%} {rates[feature]:.1%}" in lines


def test_evaluate_counts_a_referral_as_no_answer_and_no_error(table_run, table_model, tmp_path, capsys):
    curve = [point | {"refer_below": 0.8} for point in table_model.description.curve]
    export, table = altered(table_run, tmp_path, curve=curve), pd.read_csv(table_run.root / "test.csv")
    table.loc[:6, "age"] = 5000
    table.to_csv(tmp_path / "new.csv", index=False)
    lines, rows = (
        evaluate(capsys, export, tmp_path / "new.csv", "--by", "smoker"),
        aeddqn_tf.load(export).predict(table),
    )
    assert "Rows with a value far outside what training saw: 7, in 'age'." in lines
    well = (rows.prediction == "well") & ~rows.refer
    assert any(line.startswith(f"answered well {well.mean():.1%} ") for line in lines)
    group = rows.assign(right=rows.prediction == table.diagnosis)[table.smoker == "no"]
    errors = (~group.right & ~group.refer).sum()
    assert errors < (~group.right).sum()
    assert (
        f"no {len(group)} {errors} {group.right.mean():.1%} {group.cost.mean():.2f} {group.refer.mean():.1%}" in lines
    )


@pytest.mark.parametrize(
    ("budget", "refer_below", "remark"),
    [
        (1, 0, "A budget of 1 cannot be kept: what is always bought costs 2."),
        (3, 0, "A budget of 3 falls in a gap of the curve: the model spends about 2, and next 10."),
        (2.2, 0, ""),
        (50, 0, ""),
        (50, NEVER, "every case is referred."),
    ],
)
def test_terms_that_cannot_be_used_well_get_a_remark(
    table_run, table_model, tmp_path, capsys, budget, refer_below, remark
):
    point = table_model.description.curve[-1] | {"refer_below": refer_below}
    export = altered(table_run, tmp_path, curve=[point | {"mean_cost": cost} for cost in (2, 10)], default=1)
    assert main(["predict", str(export), str(table_run.root / "test.csv"), f"--budget={budget}"]) == 0
    remarked = capsys.readouterr().err
    assert remark in remarked if remark else not remarked


def test_ask_keeps_to_a_hard_limit_in_orders_and_corrections(table_run, monkeypatch, capsys):
    def ask(limit, *replies):
        keyboard = io.StringIO("".join(f"{reply}\n" for reply in replies))
        keyboard.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", keyboard)
        known = ["age=50", "smoker=no", "Blood type=A", "noise=0"]
        assert main(["ask", str(table_run.export), "--price=0", f"--max-cost={limit}", "--known", *known]) == 0
        return capsys.readouterr().out

    assert "Bought: nothing." in ask(6)
    assert "That would bring the cost to 17.09, and the limit is 13." in ask(13, "unknown", "1", "marker=1", "enzyme=1")
