"""Write the export that later releases are held to opening: `python -m tests.serving.make_fixture`.

Run it once for each format. Replacing the file of a released format defeats its test.
"""

import shutil
import tempfile
from pathlib import Path

import aeddqn_tf
from aeddqn_tf.serving.description import FORMAT
from tests.conftest import COSTS, patients, train

with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    patients(400, 0).to_csv(root / "train.csv", index=False)
    (root / "costs.csv").write_text(COSTS)
    files = ["--dataset", root / "train.csv", "--costs", root / "costs.csv"]
    export = train(root, *files, "--label", "diagnosis", "--id", "patient").export
    patients(20, 1).iloc[:, :-1].to_csv(export / "samples.csv", index=False)
    aeddqn_tf.load(export).predict(export / "samples.csv").to_csv(export / "expected.csv", index=False)
    (export / ".lock").unlink(missing_ok=True)
    shutil.make_archive(str(Path(__file__).with_name(f"format_{FORMAT}")), "zip", export)
