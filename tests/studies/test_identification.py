import numpy as np
import pandas as pd
import pytest

import fdalab as fl
from fdalab import course
from fdalab.studies.families import DESIGN
from fdalab.studies.runner import stream

SMALL = {"relations": ["moderate"], "sizes": [128], "progress": False, "n_jobs": 1}


def test_the_design_is_the_printed_one():
    for truth, row in course.published("ferreira-table-3.1").iterrows():
        assert [*DESIGN[truth][1], *DESIGN[truth][2]] == row.tolist()


def test_the_result_depends_on_neither_the_workers_nor_the_other_scenarios():
    alone = fl.studies.identification(8, truths=["f2"], **SMALL)
    together = fl.studies.identification(8, truths=["f2", "f1"], **SMALL | {"n_jobs": 2})
    pd.testing.assert_frame_equal(alone, together[:4])


def test_the_study_counts_what_identify_would_choose():
    study = fl.studies.identification(10, truths=["f2"], **SMALL).set_index("criterion")
    samples = fl.studies.simulate_scenario(
        "f2", "moderate", 128, stream(0, ("f2", "moderate", 128), 0), 10
    )
    for criterion in ("bic", "wavelet_rmse"):
        hits = [
            fl.identify(x, y, criterion=criterion).best == "f2"
            for x, y in zip(*samples, strict=True)
        ]
        assert study.loc[criterion, "hit_rate"] == np.mean(hits)


def test_bic_is_usually_right_at_n_128():
    bic = fl.studies.identification(40, sizes=[128], n_jobs=1, progress=False).query(
        "criterion == 'bic'"
    )
    assert bic["hit_rate"].mean() >= 0.85
    assert bic["plausible"].mean() >= 0.93


def test_the_options():
    thesis = fl.studies.identification(
        4, truths=["f4"], one_data_set=True, fitting="thesis_cg", by_rank=True, **SMALL
    )
    assert set(thesis["hit_rate"]) <= {0, 1}
    assert "cv" in set(
        fl.studies.identification(2, truths=["f4"], cross_validation=True, **SMALL)["criterion"]
    )
    with pytest.raises(ValueError, match="'strong', 'moderate', 'weak'"):
        fl.studies.identification(relations=["light"])
