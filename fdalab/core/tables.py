"""The CSV files that are installed with the package."""

from importlib.resources import files
from typing import Any

import pandas as pd


def read_table(name: str, **options: Any) -> pd.DataFrame:
    """Return the table at this path within `data/`, without its ".csv"."""
    with files("fdalab.data").joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, **options)
