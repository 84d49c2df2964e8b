"""Write made-up thyroid records and a price list to a folder: python make_clinic.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

COSTS = """feature,cost,group,group_cost
age,0,,
sex,0,,
on_thyroxine,1,,
TSH,20,blood draw,2
T3,9,blood draw,2
T4,12,blood draw,2
"""


def patients(rows: int, first: int) -> pd.DataFrame:
    random = np.random.default_rng(first)
    diagnosis = random.choice(["healthy", "subclinical", "hypothyroid"], rows, p=[0.7, 0.18, 0.12])
    treated, overt = random.random(rows) < 0.1, diagnosis == "hypothyroid"
    table = {
        "patient": [f"P{number}" for number in range(first, first + rows)],
        "age": random.integers(18, 90, rows),
        "sex": random.choice(["female", "male"], rows),
        "on_thyroxine": np.where(treated, "yes", "no"),
        "TSH": random.lognormal(np.where(diagnosis == "healthy", 0.4 + treated, 2.6), 0.45).round(2),
        "T3": np.where(random.random(rows) < 0.15, np.nan, random.normal(2 - 0.6 * overt, 0.5).round(2)),
        "T4": random.normal(105 - 55 * overt, 13).round(),
        "diagnosis": diagnosis,
    }
    return pd.DataFrame(table)


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
patients(1500, 0).to_csv(folder / "cases.csv", index=False)
patients(400, 1500).to_csv(folder / "new.csv", index=False)
(folder / "costs.csv").write_text(COSTS)
