"""`aeddqn predict`."""

import sys
from argparse import Namespace

from aeddqn_tf.data.inputs import read_inputs
from aeddqn_tf.data.output import write_csv
from aeddqn_tf.serving.description import find_version, read_description
from aeddqn_tf.serving.model import load


def run(options: Namespace) -> None:
    version = find_version(options.model)
    about, model = read_description(version), None
    parts = read_inputs(options.input, columns=about.columns, image_shape=about.image_shape, id_column=about.id_column)
    for index, part in enumerate(parts):
        model = model or load(version)  # Only once the first part has been checked.
        rows = model.to_frame(model.run(part.x, **options.terms))
        rows = rows.round({"confidence": 6} | {f"p_{name}": 6 for name in about.classes})
        rows.insert(0, "id", part.ids)
        write_csv(rows, sys.stdout, header=index == 0)
