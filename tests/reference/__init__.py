"""Independent answers: R's stored output, and plain loops."""

import json
from pathlib import Path


def from_r(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))
