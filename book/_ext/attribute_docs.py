"""Napoleon reads whatever precedes a colon in an attribute's docstring as its type."""

from typing import Any

from sphinx.application import Sphinx


def _give_empty_type(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    if what in ("attribute", "property") and lines and ":" in lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _give_empty_type, priority=400)  # before Napoleon
