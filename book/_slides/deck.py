"""Deal a lesson's cells onto slides, as their slide types say."""

from dataclasses import dataclass, field

import code_cells
import prose
from nbformat import NotebookNode
from pieces import Heading, Note


@dataclass
class Slide:
    slide_type: str
    headings: list[Heading]
    body: list[str] = field(default_factory=list)


class Deck:
    """A slide opens only when there is something to show, so none is empty."""

    def __init__(self, notebook: NotebookNode) -> None:
        self.slides: list[Slide] = []
        self._headings: list[Heading] = []
        self._next_type: str | None = "slide"
        self._early_notes: list[str] = []
        for cell in notebook.cells:
            slide_type = cell.metadata.get("slideshow", {}).get("slide_type", "-")
            if slide_type != "skip":
                self._add_cell(cell, slide_type)

    def _add_cell(self, cell: NotebookNode, slide_type: str) -> None:
        if slide_type in ("slide", "subslide"):
            self._break(slide_type)
        if "solution" in cell.metadata.get("tags", []):
            self._retitle(Heading("Solution", 5))
        step = slide_type == "fragment"
        cutter = code_cells if cell.cell_type == "code" else prose
        for piece in cutter.pieces(cell):
            if isinstance(piece, Heading):
                self._retitle(piece)
                self._break("slide" if piece.level <= 3 else "subslide")
                step = False
            elif isinstance(piece, Note):
                self._say(piece.html)
            elif slide_type != "notes":
                # layout.js gathers what follows this marker into one step.
                self._show(('<hr class="step">' if step else "") + piece.html)
                step = False
            elif not piece.html.startswith("<p"):  # A paragraph comes as a Note anyway.
                self._say(piece.html)

    def _retitle(self, heading: Heading) -> None:
        self._headings = [each for each in self._headings if each.level < heading.level] + [heading]

    def _break(self, slide_type: str) -> None:
        if self._next_type != "slide":
            self._next_type = slide_type

    def _show(self, html: str) -> None:
        if self._next_type:
            self.slides.append(Slide(self._next_type, self._headings, self._early_notes))
            self._next_type, self._early_notes = None, []
        self.slides[-1].body.append(html)

    def _say(self, html: str) -> None:
        """Add to the last slide's notes, or to the next one's if a heading has come between."""
        same_topic = self.slides and self.slides[-1].headings == self._headings
        notes = self.slides[-1].body if same_topic else self._early_notes
        notes.append(f'<aside class="notes">{html}</aside>')
