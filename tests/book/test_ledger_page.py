import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
ITEMS = """item,shows,status,note
smith-table-1.1,Slopes,exact,
smith-figure-2,Lines with |x| < 2,differs,Another seed.
"""
PAGE = """# Ledger
```{ledger-counts}
```
```{ledger-items} smith
```
```{toctree}
notebooks/03_lines
```
"""


def build(root, tags, items=ITEMS):
    """Build a book of one lesson, whose second cell has these tags."""
    cells = [{"cell_type": "markdown", "metadata": {}, "source": "# Lines"}] + [
        {"cell_type": "code", "metadata": {"tags": each}, "source": source}
        | {"outputs": [], "execution_count": None}
        for source, each in [("first", []), ("second", tags)]
    ]
    metadata = {"language_info": {"name": "python"}}
    lesson = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    for name, text in {
        "notebooks/03_lines.ipynb": json.dumps(lesson),
        "data/published/items.csv": items,
        "index.md": PAGE,
        "conf.py": "extensions = ['myst_nb', 'ledger_page']\nnb_execution_mode = 'off'",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    shutil.copy(ROOT / "book/_ext/ledger_page.py", root)
    command = [sys.executable, "-m", "sphinx", "-q", "-W", ".", "_build/html"]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def page(root, name):
    return BeautifulSoup((root / "_build/html" / name).read_bytes(), "html.parser")


def test_items_are_counted_described_and_linked_to_their_cell(tmp_path):
    built = build(tmp_path, ["reproduces:smith-table-1.1", "reproduces:smith-figure-2"])
    assert built.returncode == 0, built.stderr
    counts, items = page(tmp_path, "index.html").select("tbody")
    assert [row("td")[1].text for row in counts("tr")] == ["1", "0", "0", "0", "1", "2"]
    last = ["Figure\xa02", "Lines with |x| < 2", "Differs. Another seed.", "3"]
    assert [cell.text for cell in items("tr")[1]("td")] == last
    assert len(items("a")) == 2
    for link in items("a"):
        name, anchor = link["href"].split("#")
        target = page(tmp_path, name).find(id=anchor)
        cell = target if target.name == "div" else target.parent
        assert cell.text.strip() == "second"


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (ITEMS, "No cell has the tag reproduces:smith-figure-2"),
        ("item,shows,status,note\nsmith-table-1.1,Slopes,nearly,", "cannot explain: ['nearly']"),
    ],
    ids=["no cell", "unknown status"],
)
def test_a_faulty_ledger_fails_the_build(tmp_path, items, message):
    built = build(tmp_path, ["reproduces:smith-table-1.1"], items)
    assert built.returncode != 0 and message in built.stderr
