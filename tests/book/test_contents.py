from pathlib import Path

from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).parents[2]


def test_every_lesson_and_page_is_in_the_table_of_contents():
    """The build skips a file that is not listed, and says nothing."""
    files = [*ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"), *ROOT.glob("book/*.md")]
    names = {path.relative_to(ROOT).with_suffix("").as_posix() for path in files}
    assert names - set(parse_toc_yaml(ROOT / "book/_toc.yml")) == set()
