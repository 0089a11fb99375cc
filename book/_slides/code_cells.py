"""Show a code cell: its stored output, and its code when that is worth reading."""

from collections.abc import Iterator
from html import escape

import html_tables
from nbformat import NotebookNode
from pieces import Shown
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

FORMATTER = HtmlFormatter(noclasses=True, nobackground=True, style="xcode", cssclass="code")
MOST_LINES = 16
MOST_LINES_ABOVE_A_TABLE = 5


def pieces(cell: NotebookNode) -> Iterator[Shown]:
    if cell.metadata.get("slideshow", {}).get("show_code", _worth_reading(cell)):
        yield Shown(highlight(cell.source, PythonLexer(), FORMATTER))
    if "exercise" in cell.metadata.get("tags", []):
        return  # Its output only says that there is no answer yet.
    for output in cell.outputs:
        data = output.get("data", {"text/plain": output.get("text", "")})
        if "image/png" in data:
            alt = escape(cell.metadata.get("mystnb", {}).get("image", {}).get("alt", ""))
            yield Shown(f'<img alt="{alt}" src="data:image/png;base64,{data["image/png"]}">')
        elif "text/html" in data:
            yield from map(Shown, html_tables.parts(data["text/html"]))
        else:
            yield Shown(f'<pre class="output joined">{escape(data["text/plain"].rstrip())}</pre>')


def _worth_reading(cell: NotebookNode) -> bool:
    kinds = {kind for output in cell.outputs for kind in output.get("data", {})}
    tags = cell.metadata.get("tags", [])
    if "image/png" in kinds or any(tag.startswith("reproduces:") for tag in tags):
        return False
    if not cell.outputs or "exercise" in tags:
        return True
    most = MOST_LINES_ABOVE_A_TABLE if "text/html" in kinds else MOST_LINES
    return len(cell.source.splitlines()) <= most
