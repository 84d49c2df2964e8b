"""Real runs that are killed, interrupted or starved of disk, and then given the same command."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import aeddqn_tf
from aeddqn_tf.cli import main
from aeddqn_tf.learning.monitor import Monitor
from tests.conftest import quick_run

# These runs last seconds, so they save a checkpoint at every chance.
COMMAND = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job would ignore it.
from aeddqn_tf import cli
from aeddqn_tf.learning import monitor
monitor.CHECKPOINT_SECONDS = 0
raise SystemExit(cli.main())
"""
# What appears as each stage gets under way, and the most seconds to wait after it.
STAGES = {
    "start": ("run/run.json", 0.5),
    "encoder": ("run/encoder.npz", 0.3),
    "agent": ("run/agent.npz", 0.5),
    "export": ("model/.partial", 0.03),
    "scoring": ("run/features.npz", 0.3),
}


def start(run, **popen):
    line = [sys.executable, "-c", COMMAND, *run.arguments]
    return subprocess.Popen(line, stderr=subprocess.PIPE, text=True, start_new_session=True, **popen)


def stop(run, stage, how, random):
    mark, most = STAGES[stage]
    process = start(run)
    while not (run.root / mark).exists() and process.poll() is None:
        time.sleep(0.002)
    time.sleep(random.uniform(0, most))
    os.killpg(process.pid, how)
    errors = process.communicate()[1]
    assert process.returncode in (-how, 128 + how) and not (run.folder / "metrics.json").exists(), errors
    return errors


def assert_resumes(run, unbroken):
    for version in run.export.glob("[0-9]*"):
        aeddqn_tf.load(version)
    assert main(run.arguments) == 0
    ours, theirs = run.metrics["test"], unbroken.metrics["test"]
    assert ours["accuracy"] >= theirs["accuracy"] - 2 * np.hypot(ours["accuracy_se"], theirs["accuracy_se"])
    assert [path.name for path in run.export.glob("[!.]*")] == ["1"] and (run.folder / "report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("how", "seed"), [(signal.SIGKILL, 1), (signal.SIGKILL, 2), (signal.SIGINT, 3)])
def test_a_run_stopped_again_and_again_ends_as_accurate(tmp_path, latent_run, how, seed):
    run, random = quick_run(tmp_path, "--dataset", "digits"), np.random.default_rng(seed)
    for stage in STAGES:
        assert "Traceback" not in stop(run, stage, how, random)
    assert_resumes(run, latent_run)


def test_a_stage_goes_on_from_its_last_complete_round(tmp_path, monkeypatch):
    import tensorflow as tf

    monkeypatch.setattr("aeddqn_tf.learning.monitor.CHECKPOINT_SECONDS", 0)
    for index in Monitor(tmp_path).rounds("agent", 5, {"total": (total := tf.Variable(0))}):
        total.assign_add(10**index)
        if index == 3:
            break
    assert list(Monitor(tmp_path).rounds("agent", 5, {"total": total})) == [3, 4] and total == 111


@pytest.mark.slow
def test_a_disk_that_fills_at_any_stage_gets_a_message(tmp_path, latent_run):
    """A limit on the size of a file stands in for the disk. Each is lifted in turn, so a later write fails."""
    run, failures = quick_run(tmp_path, "--dataset", "digits"), []
    for size in (100, 3_000, 30_000, 300_000, 1_000_000):
        process = start(run, preexec_fn=lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
        errors = process.communicate()[1]
        assert process.returncode in (0, 2) and "Traceback" not in errors, errors
        failures += ["File too large" in errors] * bool(process.returncode)
    assert len(failures) >= 4 and all(failures)
    assert_resumes(run, latent_run)


@pytest.mark.slow
def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, patch_run, capsys):
    folder = shutil.copytree(patch_run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("metrics.json"))
    with np.load(folder / "agent.npz") as stored:
        np.savez(tmp_path / "earlier.npz", **dict(stored) | {"done": stored["done"] - 1})
    before = (tmp_path / "earlier.npz").replace(folder / "agent.npz").read_bytes()
    (folder / ".partial-agent.npz").symlink_to("/dev/full")
    arguments = [*patch_run.arguments, f"--out={folder}", f"--export-dir={tmp_path / 'model'}"]
    assert main(arguments) == 2 and "No space left" in capsys.readouterr().err
    assert (folder / "agent.npz").read_bytes() == before
    assert main(arguments) == 0


@pytest.mark.slow
def test_a_seed_repeats(tmp_path, patch_run):
    assert main([*patch_run.arguments, f"--out={tmp_path / 'run'}", f"--export-dir={tmp_path / 'model'}"]) == 0
    assert (tmp_path / "run/test.csv").read_text() == (patch_run.folder / "test.csv").read_text()


@pytest.mark.slow
def test_a_run_repeats_from_its_folder_alone(tmp_path, table_run, capsys):
    with contextlib.chdir(tmp_path):
        shutil.copytree(table_run.folder, "run")
        assert main(["train", "--repeat", "run"]) == 0
        assert json.loads(Path("run-repeat/metrics.json").read_text())["curves"] == table_run.metrics["curves"]
        Path("costs.csv").write_text((table_run.root / "costs.csv").read_text().replace("2.5", "3"))
        assert main(["train", "--repeat", "run", "--costs", "costs.csv"]) == 2
    assert "differs in the costs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", b"{", "damaged"),
        ("run.json", b'{"format": 99}', "Upgrade"),
        ("metrics.json", b"[]", "damaged"),
        ("agent.npz", b"torn", "damaged"),
    ],
)
def test_a_damaged_or_newer_folder_gets_a_message(tmp_path, patch_run, capsys, name, content, message):
    folder = shutil.copytree(patch_run.folder, tmp_path / "run")
    (folder / name).write_bytes(content)
    assert main([*patch_run.arguments, f"--out={folder}", f"--export-dir={tmp_path / 'model'}"]) == 2
    assert message in capsys.readouterr().err


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path, patch_run):
    folder, trap = shutil.copytree(patch_run.folder, tmp_path / "run"), np.array([Trap(tmp_path / "sprung")])
    for name in ("agent.npz", "features.npz", "data.npz"):
        np.savez(folder / name, trap, x=trap, y=trap)
    assert main([*patch_run.arguments, f"--out={folder}", f"--export-dir={tmp_path / 'model'}"]) == 2
    assert main(["train", "--dataset", str(folder / "data.npz")]) == 2
    with pytest.raises(aeddqn_tf.InputError):
        aeddqn_tf.load_record(folder)
    assert not (tmp_path / "sprung").exists()
