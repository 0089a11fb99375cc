"""A stand-in for the one data set that has to be downloaded."""

import numpy as np
import pandas as pd

from fdalab import datasets


def fossil_or_simulated() -> tuple[pd.DataFrame, str]:
    """Return the fossil data and a title for its figures; offline, a simulated series instead."""
    try:
        return datasets.fossil(), "Fossil shells"
    except OSError as problem:
        print(
            f"{problem}\n\nThis lesson goes on with SIMULATED data, so its numbers will differ "
            "from those in the text."
        )
    rng = np.random.default_rng(0)
    age = np.sort(rng.uniform(92, 123, 106))
    trend = 7074.2 - 2 * np.exp(-(((age - 114) / 3.5) ** 2)) + 0.3 * np.sin(age / 2)
    ratio = (trend + rng.normal(0, 0.25, len(age))) / 10_000
    return pd.DataFrame({"age": age, "strontium.ratio": ratio}), "Simulated shells"
