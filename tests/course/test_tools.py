import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest

from fdalab import course
from fdalab.course.start import FIRST_LESSON, main


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (np.array([[1, 2.0001]]), "correct"),
        (..., "not answered"),
        ([1, ...], "not answered"),
        ([1, 2.1], "Hint: Count."),
        ([2, 1], "Backwards."),
        (1, "shape (2,)"),
        ([1, np.nan], "missing"),
        ("two", "text"),
        (print, "real numbers"),
    ],
)
def test_exercise_verdicts(answer, verdict, capsys):
    course.Exercise("1.1", [1, 2], "Count.", [([2, 1], "Backwards.")]).check(answer)
    assert verdict in capsys.readouterr().out


def test_compare_writes_ours_to_the_printed_digits():
    table = course.compare("rodriguez-table-4.5", {"proportion": [0.5, 0.25, 0.12345, 0]})
    assert table.loc["PC3"].tolist() == ["0.018", "0.123"]


def test_a_slider_starts_at_the_default_and_redraws(monkeypatch):
    shown, drawn = [], []
    monkeypatch.setattr("IPython.display.display", lambda *widgets: shown.extend(widgets))
    monkeypatch.setattr(plt, "show", lambda: None)
    course.slider(lambda lam=9: drawn.append(lam), lam=[1.0, 10.0, 100.0])
    shown[0].index = 2
    assert (drawn[0], drawn[-1]) == (10, 100)


def test_start_adds_what_is_missing_and_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "my course" / "año 1"
    main(["start", str(folder), "--no-launch"])
    lost = next(folder.glob("01_*.ipynb"))
    original = lost.read_bytes()
    lost.unlink()
    (folder / FIRST_LESSON).write_text("my work")
    main(["start", str(folder), "--no-launch"])
    assert (folder / FIRST_LESSON).read_text() == "my work"
    assert lost.read_bytes() == original
    assert "1 lesson(s) added" in capsys.readouterr().out


def test_a_handout_has_no_solutions_and_no_outputs(tmp_path):
    main(["start", str(tmp_path), "--no-launch", "--no-solutions"])
    paths = list(tmp_path.iterdir())
    assert len(paths) == 20
    for path in paths:
        nbformat.validate(notebook := nbformat.read(path, as_version=4))
        tags = {tag for cell in notebook.cells for tag in cell.metadata.get("tags", [])}
        assert "exercise" in tags and "solution" not in tags
        assert not any(cell.get("outputs") or "<details>" in cell.source for cell in notebook.cells)


def test_start_explains_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(SystemExit, match="cannot put the lessons"):
        main(["start", str(tmp_path / "file"), "--no-launch"])
    assert (tmp_path / "file").read_text() == "mine"
