"""A data folder of made-up files, laid out as the real one is."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.problems import linear
from tests.data.idx import write_idx


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("benchmarks"), np.random.default_rng(0)
    for index in range(120):
        (folder := root / "cifar10" / ("dark", "light")[index % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(random.integers(150, size=(8, 8)) + 100 * (index % 2))).save(folder / f"{index}.png")
    for name in ("mnist", "fashion_mnist"):
        write_idx(root / name, [0, 1] * 8, side=28)
    for name, label in (("thyroid", "diagnosis"), ("spam", "Outcome")):
        (root / name).mkdir()
        for seed, split in enumerate(("train", "test")):
            x, y = linear(100, seed)
            pd.DataFrame(x[:, :2], columns=list("ab")).assign(**{label: y}).to_csv(
                root / name / f"{split}.csv", index=False
            )
    (root / "thyroid/costs.csv").write_text("feature,cost\na,10\nb,12\n")
    return root


@pytest.fixture(scope="module")
def tiny(data, table_run, latent_run):
    """The arguments of a tiny run. A benchmark skips the runs that it finds finished, and most are, to save time."""
    (out := data / "runs/tiny").mkdir(parents=True)
    (out / "thyroid-0").symlink_to(table_run.folder)
    for name in ("mnist-0", "cifar10-0", "cifar10-label_free", "ablation-encoder-0", "ablation-encoder-1"):
        (out / name).symlink_to(latent_run.folder)
    return [str(data), f"--out={out.parent}", "--tiny", "--only"]
