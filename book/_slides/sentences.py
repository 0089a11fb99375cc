"""Choose the sentences of a paragraph that earn a place on a slide."""

import re
from html import unescape

from bs4 import NavigableString, Tag

END = re.compile(r"(?<!\bSt)(?<!\bal)([.?!][)\"”]?)\s+(?=[A-Z(\"“]|$)")
LOOKS_BACK = re.compile(r"(That|This|These|Those|Its?|They|Their|So|Then|But|And|Such|Both)\b")
MOVES_ON = re.compile(r"(We|You)\b")
ASIDE = re.compile(r"\(.*[.?]\)")


def split(paragraph: Tag) -> list[str]:
    """Return the sentences as HTML. A full stop inside maths, code or a link ends nothing."""
    marked = "".join(
        END.sub("\\1\0", node.output_ready()) if isinstance(node, NavigableString) else str(node)
        for node in paragraph.children
    )
    sentences: list[str] = []
    for part in filter(None, map(str.strip, marked.split("\0"))):
        if sentences and _is_open(sentences[-1]):
            sentences[-1] += f" {part}"
        else:
            sentences.append(part)
    return sentences


def opens(sentence: str, pointers: list[str]) -> bool:
    """Whether the sentence begins with any of these runs of words."""
    return unescape(re.sub(r"<[^>]+>", "", sentence)).startswith(tuple(pointers))


def choose(every: list[str], *, follows_maths: bool, leads_in: bool, caption: bool) -> list[str]:
    """Return one unbroken run of sentences, so that the argument has no gaps."""
    sentences = [each for each in every if not ASIDE.fullmatch(each)]
    maths = [n for n, each in enumerate(sentences) if 'class="math' in each]
    wanted = [n for n, each in enumerate(sentences) if "<strong>" in each]
    if caption:
        wanted += [0, 1]
    if leads_in:
        wanted += [*maths, len(sentences) - 1, *([0] if len(sentences) <= 3 else [])]
    if follows_maths:
        # These say what the symbols mean, until the text turns to what we do next.
        turn = next((n for n, each in enumerate(sentences) if MOVES_ON.match(each)), 4)
        wanted += [n for n in maths if n < min(turn, 4)]
        wanted += [0] if wanted or every[0][0].islower() else []
    if not wanted:
        return []
    first = min(wanted)
    if first > 0 and LOOKS_BACK.match(sentences[first]):
        first -= 1
    return sentences[first : max(wanted) + 1]


def _is_open(sentence: str) -> bool:
    """Whether it stops inside brackets or quotation marks."""
    words = re.sub(r"<(span|code)\b.*?</\1>|<[^>]+>", "", sentence)
    return words.count("(") > words.count(")") or words.count('"') % 2 == 1
