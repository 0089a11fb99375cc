"""What a lesson shows in a box or folds away, on paper, where HTML is dropped and nothing folds."""

from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform


def _is_html(node: nodes.Node, start: str) -> bool:
    return isinstance(node, nodes.raw) and node.astext().startswith(start)


def _enclose(document: nodes.document, opening: str, closing: str, name: str) -> None:
    """Put what lies between two HTML tags in a container, which course.sty styles by its name."""
    for start in list(document.findall(lambda node: _is_html(node, opening))):
        parent, first = start.parent, start.parent.index(start)
        last = next(i for i in range(first, len(parent)) if _is_html(parent[i], closing))
        parent[first : last + 1] = [nodes.container("", *parent[first + 1 : last], classes=[name])]


def _with_class(root: nodes.Element, name: str) -> list[nodes.Element]:
    return [node for node in root.findall(nodes.container) if name in node["classes"]]


def _move_solutions_to_the_end(page: addnodes.start_of_file) -> None:
    by_exercise: dict[nodes.section, list[nodes.Element]] = {}
    for piece in _with_class(page, "tag_solution"):
        by_exercise.setdefault(piece.parent, []).append(piece)
    if not by_exercise:
        return
    solutions = nodes.section("", nodes.title("", "Solutions"))
    for exercise, pieces in by_exercise.items():
        label = rf"\detokenize{{{page['docname']}:solution-{exercise['ids'][0]}}}"
        pointer = nodes.raw("", rf"\seesolution{{{label}}}", format="latex")
        exercise.insert(exercise.index(pieces[0]), pointer)
        for piece in pieces:
            exercise.remove(piece)
        title = nodes.title("", exercise[0].astext().replace("Exercise", "Solution", 1))
        anchor = nodes.raw("", rf"\label{{{label}}}", format="latex")
        solutions += nodes.section("", title, anchor, *pieces)
    page.next_node(nodes.section).append(solutions)


class LessonsOnPaper(SphinxPostTransform):
    default_priority = 300
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        _enclose(self.document, '<div class="alert', "</div>", "alert")
        _enclose(self.document, "<details", "</details>", "tag_solution")
        # Folded input only draws a figure, and a blank answer only prints "not answered yet".
        for tag, unwanted in [("tag_hide-input", "cell_input"), ("tag_exercise", "cell_output")]:
            for cell in _with_class(self.document, tag):
                for node in _with_class(cell, unwanted):
                    if not node.next_node(nodes.image):
                        cell.remove(node)
        for image in self.document.findall(nodes.image):
            if isinstance(image.parent, nodes.container):
                image["align"] = "center"
        for page in self.document.findall(addnodes.start_of_file):
            _move_solutions_to_the_end(page)


def setup(app: Sphinx) -> None:
    app.add_post_transform(LessonsOnPaper)
