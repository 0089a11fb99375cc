"""The manual's examples run, and the reference has one for every public function."""

import re
from pathlib import Path

import pytest

import fdalab as fl

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: "".join(re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL))
    for path in [ROOT / "README.md", *sorted(ROOT.glob("book/*.md"))]
}


@pytest.mark.parametrize("page", [name for name, code in PAGES.items() if code])
def test_the_examples_of_a_page_run_without_a_warning(page):
    names = {}
    exec(PAGES[page], names)
    assert names["fl"] is fl


@pytest.mark.parametrize("module", [fl, fl.studies], ids=lambda module: module.__name__)
def test_every_public_name_is_in_the_reference_with_a_doctest(module):
    reference = (ROOT / "book" / "api.md").read_text("utf-8")
    for name in module.__all__:
        if callable(thing := getattr(module, name)):
            assert f"{module.__name__}.{name}\n" in reference and ">>>" in thing.__doc__, name
