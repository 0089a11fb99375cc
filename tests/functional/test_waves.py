import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fdalab as fl

T = np.arange(0, 60, 0.01)
# Troughs 4 s long and 1 m deep, crests 2 s long and 2 m high: the mean is zero.
CLOCK = (T - 1.005) % 6
SEA = np.where(CLOCK < 4, -np.sin(np.pi * CLOCK / 4), 2 * np.sin(np.pi * (CLOCK - 4) / 2))


def test_registered_waves_have_the_known_shape():
    waves = fl.cut_waves(T, SEA + 5)
    shape = -np.sin(2 * np.pi * waves.t) * np.where(waves.t < 0.5, 1, 2)
    assert_allclose(waves.values, np.tile(shape, (9, 1)), atol=0.01)
    assert_allclose(waves.info[["period", "height", "energy"]].mean(), [6, 3, 1.25], atol=0.01)


def test_unregistered_waves_peak_where_they_did():
    waves = fl.cut_waves(T, SEA, n_points=7, register=False)
    assert_allclose(waves.values.iloc[0, [2, 5]], [-1, 2], atol=0.01)


def test_a_wave_with_a_gap_is_left_out():
    assert len(fl.cut_waves(T, np.where((T > 20) & (T < 20.5), np.nan, SEA)).values) == 8


def test_dates_in_any_order():
    dates = pd.Timestamp("2024-05-01") + pd.to_timedelta(T, unit="s")
    assert_allclose(fl.cut_waves(dates[::-1], SEA[::-1]).info, fl.cut_waves(T, SEA).info, atol=1e-5)


@pytest.mark.parametrize("elevation", [T, 0 * T, -T])
def test_a_record_without_waves(elevation):
    with pytest.raises(ValueError, match="no whole wave"):
        fl.cut_waves(T, elevation)
