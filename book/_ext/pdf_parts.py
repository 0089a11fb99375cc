"""Carry the parts of the table of contents into the PDF, and make the front page its preface."""

from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.texescape import escape


class MarkParts(SphinxPostTransform):
    default_priority = 300
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        front_page = self.config.external_site_map.root
        captions = {part.items[0]: part.caption for part in front_page.subtrees}
        for page in self.document.findall(addnodes.start_of_file):
            if caption := captions.get(page["docname"]):
                opening = page.next_node(nodes.title).astext().startswith("Part ")
                command = "partwithopening" if opening else "partwithoutopening"
                start = rf"\{command}{{{escape(caption, 'xelatex')}}}"
                page.insert(0, nodes.raw("", start, format="latex"))


class MakePreface(SphinxPostTransform):
    """Sphinx would print the front page with no heading, and its sections as chapters."""

    default_priority = 300
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        book = self.document.next_node(nodes.section)
        title, *rest = book.children
        parts = [node for node in rest if "toctree-wrapper" in node["classes"]]
        text = [node for node in rest if node not in parts]
        book[:] = [title, nodes.section("", nodes.title("", "Preface"), *text), *parts]


def setup(app: Sphinx) -> None:
    app.add_post_transform(MarkParts)
    app.add_post_transform(MakePreface)
