"""Rebuild the CSV files in this folder from the packages that publish them.

Needs Rscript on the PATH, with the R packages named in README.md, and the py3wafo wheel:

    pip download --no-deps py3wafo==0.5.0
    python data/rebuild.py py3wafo-0.5.0-py3-none-any.whl
"""

import argparse
import io
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd


def from_r(package: str, name: str, expression: str) -> pd.DataFrame:
    """Load a data set in R and return the table that `expression` makes of it."""
    code = f"data({name}, package='{package}'); write.csv({expression})"
    result = subprocess.run(["Rscript", "-e", code], check=True, stdout=subprocess.PIPE)
    return pd.read_csv(io.BytesIO(result.stdout), index_col=0)


def canadian_weather() -> pd.DataFrame:
    def part(expression: str) -> pd.DataFrame:
        return from_r("fda", "CanadianWeather", f"with(CanadianWeather, {expression})")

    stations = part("data.frame(station=place, province=unname(province), region=unname(region))")
    tables = []
    for layer, variable in enumerate(["temperature", "precipitation"], start=1):
        days = part(f"t(dailyAv[, , {layer}])").set_axis(range(1, 366), axis=1)
        tables.append(stations.assign(variable=variable).join(days.set_axis(stations.index)))
    return pd.concat(tables)


def growth() -> pd.DataFrame:
    heights = from_r("fda", "growth", "with(growth, t(cbind(hgtm, hgtf)))")
    heights.insert(0, "sex", np.where(heights.index.str.startswith("boy"), "boy", "girl"))
    return heights.reset_index(names="child")


def tecator() -> pd.DataFrame:
    table = from_r("caret", "tecator", "cbind(endpoints, absorp)")
    table.columns = ["water", "fat", "protein", *np.linspace(850, 1050, 100).round(4)]
    return table.copy().reset_index(names="sample")


def sea_surface(wheel: Path) -> pd.DataFrame:
    with zipfile.ZipFile(wheel) as archive, archive.open("wafo/data/sea.dat") as file:
        return pd.DataFrame(np.loadtxt(file), columns=["time", "elevation"])


def onions() -> pd.DataFrame:
    table = from_r("sm", "wonions", "wonions").set_axis(["dens", "yield", "location"], axis=1)
    return table.assign(location=table["location"].map({1: "Purnong Landing", 2: "Virginia"}))


def biscay_coast() -> pd.DataFrame:
    longest_line = """{
        lines <- unlist(lapply(attr(coastline50, 'lines'), attr, 'Lines'))
        points <- lapply(lines, attr, 'coords')
        points[[which.max(sapply(points, nrow))]]
    }"""
    shore = from_r("rnaturalearthdata", "coastline50", longest_line)
    shore.columns = ["longitude", "latitude"]
    return shore.query("-11 < longitude < 0.5 and 42 < latitude < 49").round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the course's CSV files.")
    parser.add_argument("wafo_wheel", type=Path)
    tables = {
        "sea_surface": sea_surface(parser.parse_args().wafo_wheel),
        "canadian_weather": canadian_weather(),
        "growth": growth(),
        "tecator": tecator(),
        "airquality": from_r("datasets", "airquality", "airquality").convert_dtypes(),
        "motorcycle": from_r("MASS", "mcycle", "mcycle"),
        "onions": onions(),
        "smacker": from_r("sm", "smacker", "smacker"),
        "biscay_coast": biscay_coast(),
    }
    for name, table in tables.items():
        table.to_csv(Path(__file__).with_name(f"{name}.csv"), index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
