"""Leave out Thebe's scripts. Jupyter Book adds them twice, which is an error on every page."""

from typing import Any

from sphinx.application import Sphinx


def _drop_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}"
    ]


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", _drop_scripts)
