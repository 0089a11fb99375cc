"""The course's data sets. `data/README.md` gives each one's origin, credit and licence."""

from importlib.resources import files

import pandas as pd

from fdalab.core.checks import check_choice
from fdalab.functional.measurements import CurveData


def _read(name: str) -> pd.DataFrame:
    with files("fdalab.data").joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def _curve_data(table: pd.DataFrame, info_columns: list[str]) -> CurveData:
    values = table.drop(columns=info_columns).astype(float)
    values.columns = pd.to_numeric(values.columns)
    return CurveData(values.columns.to_numpy(dtype=float, copy=True), values, table[info_columns])


def canadian_weather(variable: str = "temperature") -> CurveData:
    """Daily weather at 35 Canadian stations, averaged over 1960-1994.

    `t` is the day of the year, and `values` the "temperature" (°C) or "precipitation" (mm a
    day). `info` has each station's province, climate region and annual precipitation (mm).
    """
    check_choice(variable, "variable", ("temperature", "precipitation"))
    table = _read("canadian_weather").set_index(["variable", "station"])
    weather = _curve_data(table.loc[variable], ["province", "region"])
    annual = table.loc["precipitation"].select_dtypes("number").sum(axis=1).round(1)
    return CurveData(weather.t, weather.values, weather.info.assign(precipitation=annual))


def growth() -> CurveData:
    """Heights (cm) of 39 boys and 54 girls at 31 uneven ages (years), with their `sex`."""
    return _curve_data(_read("growth").set_index("child"), ["sex"])


def tecator(*, duplicates: bool = False) -> CurveData:
    """Near-infrared absorbance of chopped meat at 100 wavelengths (nm).

    `info` has the per cent of water, fat and protein. Of the 215 published spectra, 22 repeat
    another and would flatter any cross-validation; they are left out unless you ask for them.
    """
    table, contents = _read("tecator").set_index("sample"), ["water", "fat", "protein"]
    if not duplicates:
        table = table[~table.drop(columns=contents).duplicated()]
    return _curve_data(table, contents)


def sea_surface() -> pd.DataFrame:
    """Forty minutes of sea surface `elevation` (m) against `time` (s), four times a second."""
    return _read("sea_surface")
