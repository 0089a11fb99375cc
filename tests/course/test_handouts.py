"""Each lesson runs without its solutions and without a warning, and its checks are strict."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from fdalab import course
from fdalab.course.handout import without_solutions

PATHS = sorted((Path(__file__).parents[2] / "notebooks").glob("[0-9][0-9]_*.ipynb"))


def wrong_answers(exercise):
    yield from (answer for answer, _ in exercise.mistakes)
    if isinstance(exercise.expected, str):
        yield "something else"
    else:
        expected = np.asarray(exercise.expected, dtype=float)
        yield from (0 * expected, -expected, 2 * expected, expected / 2)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_handout_runs_and_rejects_wrong_answers(path, monkeypatch, capsys):
    monkeypatch.setattr(course, "use_style", lambda: None)  # it would outlast this test
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    names = {"display": repr}
    for cell in json.loads(without_solutions(path.read_bytes()))["cells"]:
        if cell["cell_type"] == "code" and "skip-execution" not in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), names)
    assert ": correct." not in capsys.readouterr().out

    exercises = [each for each in names.values() if isinstance(each, course.Exercise)]
    assert exercises
    for exercise in exercises:
        exercise.check(exercise.expected)
        assert ": correct." in capsys.readouterr().out
        for answer in wrong_answers(exercise):
            exercise.check(answer)
            assert "not yet" in capsys.readouterr().out, (exercise, answer)
