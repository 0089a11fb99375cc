"""Fit the tables of the text to the page. Left alone, a long one never wraps its cells."""

from collections.abc import Sequence
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

# Lengths are estimates, counted in characters of a table's ordinary text.
LINE = 100
PADDING = 3
NEVER_WRAPPED = 13
SCALES = {nodes.literal: 1.08, nodes.math: 0.4, nodes.raw: 0.1}  # TeX is longer than it prints


def _pieces(cell: nodes.Element) -> list[tuple[str, float]]:
    return [(text, SCALES.get(type(text.parent), 1)) for text in cell.findall(nodes.Text)]


def _length(cell: nodes.Element) -> float:
    return sum(len(text) * scale for text, scale in _pieces(cell))


def _narrowest(column: Sequence[nodes.Element]) -> float:
    if (longest := max(map(_length, column))) <= NEVER_WRAPPED:
        return longest + 2
    pieces = [piece for cell in column for piece in _pieces(cell)]
    return 1 + max(len(word) * scale for text, scale in pieces for word in text.split(" "))


def _widths(columns: list[Sequence[nodes.Element]]) -> list[float]:
    """Start from each column's longest word, and keep widening the one that saves most lines."""
    lengths = [[_length(cell) for cell in column] for column in columns]
    widths = [_narrowest(column) for column in columns]

    def saving(index: int) -> float:
        wrapped = sum(length for length in lengths[index] if length > 0.9 * widths[index])
        return (1 + wrapped) / widths[index] ** 2

    while sum(widths) + PADDING * len(widths) < LINE:
        widths[max(range(len(widths)), key=saving)] += 1
    return widths


class FitTables(SphinxPostTransform):
    default_priority = 300
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        for table in self.document.findall(nodes.table):
            rows = [row.children for row in table.findall(nodes.row)]
            widths = _widths(list(zip(*rows, strict=True)))
            for spec, width in zip(table.findall(nodes.colspec), widths, strict=True):
                spec["colwidth"] = round(width + PADDING)
            for paragraph in list(table.findall(nodes.paragraph)):
                if not paragraph.children:  # it would add a blank line to its row
                    paragraph.parent.remove(paragraph)
            table["classes"] = ["colwidths-given", *(["longtable"] if len(rows) > 6 else [])]


def setup(app: Sphinx) -> None:
    app.add_post_transform(FitTables)
