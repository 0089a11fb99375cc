"""Run the studies that lesson 10 loads. It takes about five minutes on two cores."""

from pathlib import Path

import pandas as pd

import fdalab as fl

THESIS = {"one_data_set": True, "fitting": "thesis_cg", "by_rank": True}
# Each step changes one thing in the step before it.
CHANGES = {
    "the thesis": {},
    "fresh data": {"one_data_set": False},
    "by position": {"by_rank": False},
    "a better descent": {"fitting": "thesis_lm"},
    "no starts": {"fitting": "global"},
}


def one_step_at_a_time() -> pd.DataFrame:
    options, tables = THESIS, {}
    for step, change in CHANGES.items():
        options = options | change
        tables[step] = fl.studies.identification(100, sizes=[128], **options)
    return pd.concat(tables, names=["step"]).reset_index("step")


def save(name: str, table: pd.DataFrame) -> None:
    table.round(4).to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, lineterminator="\n")


if __name__ == "__main__":
    save("identification", fl.studies.identification(1000))
    save("identification_thesis", fl.studies.identification(50, **THESIS))
    save("identification_steps", one_step_at_a_time())
