"""Cut a Markdown cell into headings, what the room sees and what the speaker says."""

import re
from collections.abc import Iterator

import sentences
from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pieces import Heading, Note, Piece, Shown

MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin)
# These sections share a cell with others, so a slide type cannot leave them out.
LEFT_OUT = {"Explore", "References"}


def pieces(cell: NotebookNode) -> Iterator[Piece]:
    options = cell.metadata.get("slideshow", {})
    show, hide = options.get("show", []), options.get("hide", [])
    blocks = _blocks(cell.source)
    _check_pointers([*show, *hide], blocks)
    for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if _is_heading(block):
            yield Heading(block.decode_contents(), int(block.name[1]))
        elif block.name == "p":
            every = sentences.split(block)
            chosen = _by_rule(every, before, after, cell)
            kept = [
                each
                for each in every
                if (each in chosen or sentences.opens(each, show))
                and not sentences.opens(each, hide)
            ]
            yield from _lines(kept, follows_maths=_is_maths(before))
            yield Note(str(block))
        elif block.name in ("ol", "ul"):
            yield from _items(block)
        else:
            yield Shown(str(block))


def _blocks(source: str) -> list[Tag]:
    soup = BeautifulSoup(MARKDOWN.render(source), "html.parser")
    for summary in soup.select("summary"):
        summary.decompose()
    for details in soup.select("details"):
        details.unwrap()
    for link in soup.select("a[href$='.ipynb']"):
        link["href"] = str(link["href"]).removesuffix(".ipynb") + ".html"
    blocks, left_out = [], False
    for block in soup.find_all(recursive=False):
        if block.name == "h2":
            left_out = block.text in LEFT_OUT
        if not left_out:
            blocks += [*_run_in_heading(block), block]
    return blocks


def _run_in_heading(block: Tag) -> list[Tag]:
    """Take a bold opening sentence out of a paragraph, and make it a heading."""
    first = block.contents[0] if block.name == "p" else None
    if not (isinstance(first, Tag) and first.name == "strong" and first.text.endswith((".", "?"))):
        return []
    html = first.extract().decode_contents().removesuffix(".")
    return BeautifulSoup(f"<h4>{html}</h4>", "html.parser").find_all("h4")


def _check_pointers(pointers: list[str], blocks: list[Tag]) -> None:
    every = [each for block in blocks if block.name == "p" for each in sentences.split(block)]
    for words in pointers:
        count = sum(sentences.opens(each, [words]) for each in every)
        if count != 1:
            raise ValueError(
                f"A cell's slideshow metadata points to the sentence that begins {words!r}, "
                f"but the cell has {count} such sentences."
            )


def _by_rule(
    every: list[str], before: Tag | None, after: Tag | None, cell: NotebookNode
) -> list[str]:
    alone_under_heading = _is_heading(before) and _is_heading(after)
    if alone_under_heading or cell.source.startswith(("### Exercise", "<details>")):
        return every
    is_step = cell.metadata.get("slideshow", {}).get("slide_type") == "fragment"
    return sentences.choose(
        every,
        follows_maths=_is_maths(before),
        leads_in=_is_maths(after) or (after is not None and after.name in ("ol", "ul", "table")),
        caption=is_step and before is None,
    )


def _lines(kept: list[str], *, follows_maths: bool) -> Iterator[Shown]:
    """Yield a line for each sentence. Its class tells layout.js how firmly it joins the last."""
    for number, sentence in enumerate(kept):
        bond = "tied" if sentence[0].islower() else "joined" if number or follows_maths else ""
        yield Shown(f'<p class="{bond}">{sentence}</p>')


def _items(block: Tag) -> Iterator[Shown]:
    """Yield a list for each item, so that a long list can run over several slides."""
    for number, item in enumerate(block.find_all("li", recursive=False), start=1):
        if block.name == "ol":
            kind = "fragment" if number > 1 else "joined"
            yield Shown(f'<ol class="{kind}" start="{number}">{item}</ol>')
        else:
            yield Shown(f'<ul class="{"" if number > 1 else "joined"}">{item}</ul>')


def _is_heading(block: Tag | None) -> bool:
    return block is not None and re.fullmatch(r"h\d", block.name) is not None


def _is_maths(block: Tag | None) -> bool:
    return block is not None and "math" in block.get_attribute_list("class")
