"""The marks that a misread file leaves on a table, and what to tell its owner."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

DATE_PATTERN = r"\s*(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ]\w{3,9}[- ]\d{2,4})(?![\d,])"


def text_diagnosis(texts: Collection[str]) -> str:
    """Finish an error about numbers that arrived as text, with its likely cause and cure."""
    strings = pd.Series(list(texts), dtype=object)
    unreadable = strings[pd.to_numeric(strings, errors="coerce").isna()]
    if unreadable.empty:
        return (
            f", such as {strings.iloc[0]!r}. If the file has a row of units, skip it with "
            "skiprows=; or convert the column with pandas.to_numeric."
        )
    example = unreadable.iloc[0]
    if re.match(DATE_PATTERN, example):
        cure = "Convert dates with pandas.to_datetime, and give it their format."
    elif re.fullmatch(r"\s*[-+]?[\d. ]*,[\d.,]+([eE][-+]?\d+)?\s*", example):
        cure = (
            "If that is a decimal comma, read the file with decimal=','; if it separates "
            "thousands, with thousands=','."
        )
    elif re.search(r"\d", example) and not re.search(r"[^\W\d]", example):
        cure = "Rewrite such values with .str.replace, then use pandas.to_numeric."
    elif len(unreadable) < len(strings):
        cure = (
            "Skip a row of units with skiprows=, or name the marks for missing values with "
            "na_values=, when you read the file."
        )
    else:
        cure = "Move labels to the index with set_index."
    return f", such as {example!r}. {cure}"


def check_separator(frame: pd.DataFrame, name: str) -> None:
    """Refuse the frame that comes of reading a file with the wrong separator."""
    header = str(frame.columns[0]) if frame.shape[1] == 1 else ""
    if found := re.search(r"[;\t|,]", header):
        raise ValueError(
            f"{name} has the single column {header[:40]!r}, so the file was read with the wrong "
            f"separator. Read it again with sep={found.group()!r}."
        )


def title_advice(frame: pd.DataFrame) -> str:
    """Return a sentence about a header that looks like a title, or else nothing."""
    blanks = any(str(each).startswith("Unnamed: ") for each in frame.columns[1:])
    advice = " If the file has lines above its header, read it again with skiprows=."
    return advice * (blanks or frame.shape[1] == 1)


def check_no_totals(columns: Iterable[Any], name: str) -> None:
    """Refuse a last row that is the sum of the others in each of these arrays of numbers."""
    varied = 0
    for values in columns:
        if len(values) < 5:
            return
        above = values[:-1].sum(where=np.isfinite(values[:-1]))
        if not math.isclose(above, values[-1], rel_tol=1e-6):
            return
        varied += values[-1] != 0 and len(set(values[:50].tolist())) > 4
    if varied > 1:  # in one column, it could be chance
        raise ValueError(
            f"The last row of {name} is the sum of the rows above it, so it seems to be a row of "
            "totals. Drop it with .iloc[:-1]; if it is real, move it higher up."
        )


def check_distinct_labels(labels: Iterable[Any], name: str) -> None:
    """Refuse two labels that look the same, which would split one group in silence."""
    seen: dict[str, str] = {}
    for label in (each for each in labels if isinstance(each, str)):
        twin = seen.setdefault(" ".join(unicodedata.normalize("NFC", label).split()), label)
        if twin != label:
            raise ValueError(
                f"{name} has the labels {twin!r} and {label!r}, which differ only in their spaces "
                "or in how an accent is stored. Tidy them with .str.strip().str.normalize('NFKC')."
            )
