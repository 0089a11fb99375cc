"""A lesson as a teacher hands it out: no solutions and no outputs."""

import json


def without_solutions(lesson: bytes) -> bytes:
    """Return the notebook with its solution cells removed and every output cleared."""
    notebook = json.loads(lesson)
    notebook["cells"] = [
        cell | {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else cell
        for cell in notebook["cells"]
        if "solution" not in cell["metadata"].get("tags", [])
    ]
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()
