"""Classify one case over TF Serving's REST API, sending only the features that the model asks for.

    python examples/client.py http://localhost:8501/v1/models/patients case.json --max-cost 15
    python examples/client.py http://localhost:8501/v1/models/digits digit.png

It needs the standard library alone.
"""

import argparse
import base64
import json
import sys
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

TIMEOUT = 10  # Seconds.
NONE = -1.0  # No budget, or no limit.


def call(url: str, signature: str, **row: Any) -> dict[str, Any]:
    """One row in, one row out."""
    body = json.dumps({"signature_name": signature, "instances": [row]}).encode()
    request = urllib.request.Request(f"{url}:predict", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
        result = json.load(response)["predictions"][0]
    if result.get("error"):
        raise ValueError(result["error"])
    return result


def acquire(
    url: str, description: dict[str, Any], fetch: Callable[[str], Any], budget: float = NONE, max_cost: float = NONE
) -> dict[str, Any]:
    """`fetch(feature)` returns a table's cell as text, an image feature's list of numbers, or None."""
    count = len(description["features"])
    values = [[0.0] * description["numbers"] if description["image_shape"] else ""] * count
    known, unavailable, spent = [False] * count, [False] * count, 0.0
    fetched: list[str] = []
    while True:
        state = {"values": values, "known": known, "unavailable": unavailable, "spent": spent}
        step = call(url, "next_feature", **state, budget=budget, max_cost=max_cost)
        if step["model"] != description["model"]:
            raise ValueError("The server changed its model during this case. Start it again.")
        if step["done"]:
            answer = {key: step[key] for key in ("prediction", "confidence", "model")}
            return answer | {"cost": round(spent, 9), "fetched": fetched}
        index, value = step["feature_index"], fetch(step["feature"])
        if value is None:
            unavailable[index] = True
        else:
            values[index], known[index] = value, True
            fetched.append(step["feature"])
            spent += step["cost"]


def read_case(url: str, description: dict[str, Any], path: Path) -> dict[str, Any]:
    """Stands in for whatever holds the values: a laboratory, or a device that runs `encode` itself."""
    if not description["image_shape"]:
        case = json.loads(path.read_bytes())
        if unknown := case.keys() - set(description["features"]):
            raise ValueError(f"The model has no feature {sorted(unknown)}. It has {description['features']}.")
        return {name: str(value) for name, value in case.items() if value not in (None, "")}
    encoded = call(url, "encode", image={"b64": base64.b64encode(path.read_bytes()).decode()})
    return dict(zip(description["features"], encoded["values"], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url", help="http://HOST:PORT/v1/models/NAME")
    parser.add_argument("case", type=Path, help="an image, or a JSON object from feature to value or null")
    parser.add_argument("--budget", type=float, default=NONE, help="the mean cost to aim for")
    parser.add_argument("--max-cost", type=float, default=NONE, help="a cost that is never exceeded")
    options = parser.parse_args()
    try:
        description = json.loads(call(options.url, "describe", row=0)["description"])
        case = read_case(options.url, description, options.case)
        print(json.dumps(acquire(options.url, description, case.get, options.budget, options.max_cost)))
    except urllib.error.HTTPError as error:
        sys.exit(f"error: {error.read().decode()}")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
