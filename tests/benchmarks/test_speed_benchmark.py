"""Each part of the speed benchmark, at a tiny size. No time is judged."""

import re
import sys

import pytest

from benchmarks.speed import inference, light, reading
from benchmarks.speed.__main__ import PARTS, main
from benchmarks.speed.timing import median_of

LAST_ROWS = {
    "agent": r"Ours, 200 updates \| [\d.]+ \| [\d.]+ \| -?\d\.\d{4}",
    "encoder": r"Ours, epochs = 1 \| \d+ \| [\d.]+%",
    "selection": r"Ours \| \d+( \| [\d.]+%){2}",
    "batches": r"359 rows \| [\d.]+ \| [\d.]+ \([\d.]+x ours\)",
    "signatures": r"mnist \| `with_budget`( \| [\d.]+){2}",
    "commands": r"An error about a file \| [\d.]+",
    "growth": r"200 \| 20 \| 3 \| \d+ \| \d+ \| [\d.]+",
    "memory_cap": r"100 \| 0.0 \| 3.0 \| True \| [\d.]+%",
}


def test_each_figure_has_its_own_median():
    runs = iter([(1, 30), (9, 10), (2, 20)])
    assert median_of(lambda: next(runs), 3) == [2, 20]


@pytest.mark.parametrize("part", PARTS)
def test_a_part_prints_its_table(tiny, capfd, monkeypatch, part):
    monkeypatch.setattr(inference, "BATCH", 2)
    main([*tiny, part])
    assert re.match(rf"\| {LAST_ROWS[part]}", capfd.readouterr().out.strip().splitlines()[-1])


def test_reading_refuses_each_fault_and_reads_the_rest(monkeypatch):
    monkeypatch.setattr(reading, "STYLED_ROWS", 100)
    monkeypatch.setattr(reading, "BLOCK_ROWS", 7000)
    _, *rows = reading.measure(megabytes=1, repeats=1)
    assert [bool(row[-1]) for row in rows] == [False, False, True, True, True, True, False]


def test_using_a_model_beside_itself(table_run, tmp_path):
    for release in ("ours", "released"):
        (tmp_path / release).symlink_to(table_run.root)
    _, *rows = light.measure(sys.executable, table_run.root, "diagnosis", 100, tmp_path, repeats=1)
    assert len(rows) == 7 and re.search(r"(\d\.\d) purchases against \1", rows[4][0])
