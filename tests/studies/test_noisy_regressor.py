import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl
from fdalab import course
from fdalab.studies.regressor import ESTIMATORS
from fdalab.studies.runner import stream

QUIET = {"progress": False, "n_jobs": 1}


def test_the_series_has_the_thesis_s_mean_and_variance():
    series = fl.datasets.hemisphere()["temperature"]
    assert (len(series), round(series.mean(), 2), round(series.var(ddof=0), 2)) == (
        12_000,
        5.69,
        58.66,
    )
    assert len(fl.datasets.central_england()) == 4236


def test_the_printed_numbers_lie_in_our_central_95_per_cent():
    study = fl.studies.noisy_regressor(300, **QUIET)
    inside = [
        course.compare_replicates(f"segerros-table-{2 * i + j}", study[study["noise"] == noise])[
            "inside"
        ].sum()
        for i, noise in enumerate(fl.studies.THESIS_NOISES)
        for j in (1, 2)
    ]
    assert sum(inside) >= 0.9 * 120


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_batch_gives_what_single_fits_give(name):
    series, noise = (
        fl.datasets.central_england()["temperature"].to_numpy()[:400],
        fl.noise.StudentT(2),
    )
    study = fl.studies.noisy_regressor(
        3, series=series, noises={"t": noise}, estimators=[name], **QUIET
    )
    y, later = np.split(series, 2)
    kind = {"method": "MM"} if name == "mm" else {"loss": name.removeprefix("inverse_")}
    for x, row in zip(y + noise((3, 200), stream(0, "t", 0)), study.itertuples(), strict=True):
        fit = (
            fl.inverse_regression(x, y, **kind)
            if "inverse" in name
            else fl.rlm("y ~ x", {"x": x, "y": y}, **kind)
        )
        assert_allclose([row.intercept, row.slope], fit.params, atol=1e-4)
        assert row.mse == pytest.approx(np.mean((fit.predict(later) - later) ** 2), rel=1e-2)


def test_any_number_of_workers_and_an_estimator_of_one_s_own():
    options = {
        "series": np.sin(np.arange(50)),
        "estimators": {"mine": lambda x, y: np.polyfit(x, y, 1)[::-1], "ls": "ls"},
    }
    one, two = (
        fl.studies.noisy_regressor(120, n_jobs=jobs, progress=False, **options) for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two)
    slopes = one.pivot(index=["noise", "replicate"], columns="estimator", values="slope")
    assert_allclose(slopes["mine"], slopes["ls"], atol=1e-9)
