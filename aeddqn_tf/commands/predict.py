"""`aeddqn predict`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from aeddqn_tf.data.dataset import Samples
from aeddqn_tf.data.inputs import read_inputs
from aeddqn_tf.data.output import write_csv
from aeddqn_tf.data.tables.options import TableOptions
from aeddqn_tf.serving.model import load
from aeddqn_tf.serving.unusual import FIRST_ROWS
from aeddqn_tf.serving.versions import find_version, read_description


def run(options: Namespace) -> None:
    version = find_version(options.model)
    description, model = read_description(version), None
    schema = description.schema.given(TableOptions.of(vars(options)))
    if options.id:
        schema = replace(schema, id_column=options.id)
    parts = read_inputs(options.input, schema, needs_id=bool(options.id))
    for index, part in enumerate(_first_rows_together(parts)):
        model = model or load(version)  # Only once the first part has been checked.
        result = model.run(part.x, part.known, **options.terms)
        if index == 0:
            model.remark_on(**options.terms)
        if index == 0 and not options.allow_unusual:
            description.checks.refuse_wrong_units(result["unusual"], result["used"], options.input)
        rows = model.to_frame(result).round({"confidence": 6} | {f"p_{name}": 6 for name in description.classes})
        rows.insert(0, "id", part.ids)
        write_csv(rows, sys.stdout, header=index == 0)


def _first_rows_together(parts: Iterator[Samples]) -> Iterator[Samples]:
    """The same rows, with all those that are checked for wrong units in the first part."""
    first = next(parts)
    while len(first) < FIRST_ROWS and (part := next(parts, None)) is not None:
        first = first.followed_by(part)
    yield first
    yield from parts
