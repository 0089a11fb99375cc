"""Cut HTML output into parts that are each short enough for a slide."""

import math
from collections.abc import Iterator
from copy import copy
from itertools import pairwise

from bs4 import BeautifulSoup, Tag

MOST_ROWS = 13


def parts(html: str) -> Iterator[str]:
    """Yield each table under its caption. The parts stand side by side where there is room."""
    caption = ""
    for block in BeautifulSoup(html, "html.parser").select("p, table"):
        if block.name == "p":
            caption += f"<p>{block.decode_contents()}</p>"
            continue
        for table in _shortened(block):
            yield f'<div class="table joined">{caption}{table}</div>'
            caption = ""
    if caption:
        yield f'<div class="table joined">{caption}</div>'


def _shortened(table: Tag) -> Iterator[str]:
    rows = table.select("tbody > tr")
    if len(rows) <= MOST_ROWS:
        yield str(table)
        return
    # A label that spans rows is repeated in each, so that any row can come first.
    for row, below in pairwise(rows):
        for label in reversed(row.select("[rowspan]")):
            span = int(str(label.attrs.pop("rowspan")))
            if span > 1:
                repeat = copy(label)
                repeat["rowspan"] = str(span - 1)
                below.insert(0, repeat)
    size = math.ceil(len(rows) / math.ceil(len(rows) / MOST_ROWS))
    for start in range(0, len(rows), size):
        body = "".join(map(str, rows[start : start + size]))
        yield f'<table class="dataframe">{table.thead or ""}<tbody>{body}</tbody></table>'
