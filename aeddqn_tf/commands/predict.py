"""`aeddqn predict`."""

import sys
from argparse import Namespace

from aeddqn_tf.data.inputs import read_inputs
from aeddqn_tf.data.output import write_csv
from aeddqn_tf.serving.description import find_version, read_description
from aeddqn_tf.serving.model import load

ROWS_AT_ONCE = 8192


def run(options: Namespace) -> None:
    version = find_version(options.model)
    about = read_description(version)
    samples = read_inputs(
        options.input, columns=about.columns, image_shape=about.image_shape, id_column=about.id_column
    )
    model = load(version)
    for start in range(0, len(samples), ROWS_AT_ONCE):
        part = samples.take(slice(start, start + ROWS_AT_ONCE))
        rows = model.to_frame(model.run(part.x, **options.terms)).round(
            {"confidence": 6} | {f"p_{c}": 6 for c in about.classes}
        )
        rows.insert(0, "id", part.ids)
        write_csv(rows, sys.stdout, header=start == 0)
