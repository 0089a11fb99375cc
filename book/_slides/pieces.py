"""What a cell is cut into, on its way to the slides."""

from dataclasses import dataclass


@dataclass
class Heading:
    """Starts a slide, and titles those that follow. Level 1 is the lesson, and 2 a section."""

    html: str
    level: int


@dataclass
class Shown:
    """One element on a slide."""

    html: str


@dataclass
class Note:
    """A paragraph for the speaker."""

    html: str


Piece = Heading | Shown | Note
