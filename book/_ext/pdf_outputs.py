"""Typeset DataFrames and fit summaries in the PDF, from the HTML that the notebooks store."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.texescape import escape


def _text(tag: Tag) -> str:
    text = escape(tag.get_text().strip(), "xelatex")
    return re.sub(" {2,}", r"\\qquad{}", text).replace('"', r"\textquotedbl{}")


def _span(cell: Tag, attribute: str) -> int:
    return int(str(cell.get(attribute, "1")))


def _raise_index_names(table: Tag) -> None:
    """pandas gives the names of the row labels a line of their own. Move them up a line."""
    if len(rows := table.select("thead tr")) < 2:
        return
    above, names = (row.select("th") for row in rows[-2:])
    pairs = list(zip(above, names, strict=False))
    if len(above) == len(names) and not any(upper.text and name.text for upper, name in pairs):
        for upper, name in pairs:
            upper.append(name.text)
        rows[-1].decompose()


def _rows(table: Tag) -> list[str]:
    """Return the lines of a tabular. A label that spans rows leaves blanks under it."""
    lines: list[str] = []
    covered: set[tuple[int, int]] = set()
    for number, row in enumerate(table.select("tr")):
        heading = row.find_parent("thead") is not None
        cells, rules, column = [], "", 0
        for cell in row.select("th, td"):
            while (number, column) in covered:
                cells.append("")
                column += 1
            across, down = _span(cell, "colspan"), _span(cell, "rowspan")
            covered |= {(number + below, column) for below in range(down)}
            align = "c" if across > 1 else "l" if cell.name == "th" and not heading else "r"
            text = rf"\textbf{{{_text(cell)}}}" if heading else _text(cell)
            cells.append(rf"\multicolumn{{{across}}}{{{align}}}{{{text}}}")
            if across > 1:
                rules += rf"\cmidrule(lr){{{column + 1}-{column + across}}}"
            column += across
        if heading and not row.find_next_sibling("tr"):
            rules = r"\midrule"
        lines.append(rf"{' & '.join(cells)} \\ {rules}")
    return lines


def html_to_latex(html: str) -> str:
    """Return the paragraphs and tables of an output as LaTeX."""
    blocks = []
    for tag in BeautifulSoup(html, "html.parser").select("p, table"):
        if tag.name == "table":
            _raise_index_names(tag)
            first_row = tag.select("tr")[0].select("th, td")
            columns = sum(_span(cell, "colspan") for cell in first_row)
            rows = "\n".join(_rows(tag))
            blocks.append(rf"\outputtable{{{columns}}}{{{rows}}}")
        else:
            blocks.append(rf"\output{'title' if tag.b else 'note'}{{{_text(tag)}}}")
    return "\n".join(blocks)


class TypesetOutputs(SphinxPostTransform):
    default_priority = 300
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        for output in list(self.document.findall(nodes.raw)):
            if "text_html" in output["classes"]:
                output.replace_self(nodes.raw("", html_to_latex(output.astext()), format="latex"))


def setup(app: Sphinx) -> None:
    app.add_post_transform(TypesetOutputs)
