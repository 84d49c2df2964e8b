"""Reading a large CSV file beside pyarrow, refusing a bad one, and reading a workbook of styled empty rows."""

import argparse
import multiprocessing
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv

from aeddqn_tf.data.loading import load_dataset
from aeddqn_tf.errors import InputError

BLOCK_ROWS = 20_000
STYLED_ROWS = 1_000_000
LAST_ROWS = {
    "a word among numbers": b"high," * 22 + b"a",
    "too many cells": b"1," * 23 + b"a",
    "a stray quote": b'"1' + b",1" * 21 + b",a",
    "another encoding": b"1," * 20 + b"Z\xfcrich,no,a",
}


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    refusal: str


def measure(megabytes: int, repeats: int) -> list[list[Any]]:
    """Ours is all that `train` does before it learns: reading, checking, encoding and splitting."""
    table: list[list[Any]] = [
        ["File", "Seconds", "Over pyarrow's", "CPU seconds", "Over pyarrow's", "Peak memory over the file", "Refusal"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        good, bad, workbook = (Path(folder, name) for name in ("good.csv", "bad.csv", "styled.xlsx"))
        write_csv(good, megabytes)

        def usage(read: Callable[[Path], object], path: Path) -> Usage:
            """The run of median time."""
            return sorted(_usage(read, path) for _ in range(repeats))[repeats // 2]

        theirs = usage(csv.read_csv, good)

        def add(name: str, used: Usage) -> None:
            times = used.seconds, used.seconds / theirs.seconds, used.cpu_seconds, used.cpu_seconds / theirs.cpu_seconds
            figures = (f"{figure:.1f}" for figure in (*times, used.peak_bytes / good.stat().st_size))
            table.append([name, *figures, used.refusal.replace(f"{bad}, ", "").split(". ")[0]])

        add(f"A CSV file of {megabytes:,} MB, by pyarrow", theirs)
        add("The same, by us", usage(load, good))
        for fault, row in LAST_ROWS.items():
            with good.copy(bad).open("ab") as file:
                file.write(row + b"\n")
            add(f"With {fault} in its last row", usage(load, bad))
        write_workbook(workbook)
        used = usage(load, workbook)
    name = f"A workbook with {STYLED_ROWS:,} styled empty rows"
    return [*table, [name, f"{used.seconds:.1f}", "", f"{used.cpu_seconds:.1f}", "", "", used.refusal]]


def load(path: Path) -> None:
    load_dataset(str(path), label="y")


def _usage(read: Callable[[Path], object], path: Path) -> Usage:
    """What reading takes in a new process, whose memory is sampled from outside. Imports count only for memory."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_timed, args=(read, path, theirs))
    process.start()
    theirs.close()
    child, peak = psutil.Process(process.pid), 0
    while not ours.poll(0.01):
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, child.memory_info().rss)
    seconds, cpu_seconds, refusal = ours.recv()
    process.join()
    return Usage(seconds, cpu_seconds, peak, refusal)


def _timed(read: Callable[[Path], object], path: Path, results: Connection) -> None:
    start, cpu_start, refusal = time.perf_counter(), time.process_time(), ""
    try:
        read(path)
    except InputError as error:
        refusal = str(error)
    results.send((time.perf_counter() - start, time.process_time() - cpu_start, refusal))


def random_rows(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """16 measurements with 2% of their cells missing, 4 counts, a category, a yes/no column and the label."""
    measured = np.where(rng.random((rows, 16)) < 0.02, np.nan, rng.normal(50, 20, (rows, 16)).round(5))
    words = {"city": ["Lima", "Oslo", "Pune", "Kobe"], "smoker": ["yes", "no"], "y": ["a", "b", "c"]}
    return pd.DataFrame(
        {f"level_{place}": values for place, values in enumerate(measured.T)}
        | {f"count_{place}": rng.poisson(10**place, rows) for place in range(4)}
        | {name: rng.choice(choices, rows) for name, choices in words.items()}
    )


def write_csv(path: Path, megabytes: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(random_rows(rng, 0).to_csv(index=False, lineterminator="\n").encode())
        while file.tell() < megabytes * 10**6:
            rows = pa.Table.from_pandas(random_rows(rng, BLOCK_ROWS))
            csv.write_csv(rows, file, csv.WriteOptions(include_header=False, quoting_style="none"))


def write_workbook(path: Path) -> None:
    """200 rows of data, above rows whose first three cells have a style and no value."""
    plain = path.with_stem("plain")
    random_rows(np.random.default_rng(0), 200).to_excel(plain, index=False)
    row = '<row r="{0}"><c r="A{0}" s="0"/><c r="B{0}" s="0"/><c r="C{0}" s="0"/></row>'
    styled = "".join(row.format(number) for number in range(202, 202 + STYLED_ROWS)).encode()
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", styled + b"</sheetData>"))


if __name__ == "__main__":
    from benchmarks.runs import REPEATS, table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="the size of the CSV file")
    header, *rows = measure(parser.parse_args().megabytes, REPEATS)
    table(header, rows)
