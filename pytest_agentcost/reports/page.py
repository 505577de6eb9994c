"""The report as one HTML page that needs nothing else. Its script builds only the rows on show, as text nodes."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files

from .page_data import page_data
from .result import RunResult
from .status import Problem

_SCRIPTS = ("page_parts.js", "page_steps.js", "page_detail.js", "page.js")


def render(results: list[RunResult], problems: Sequence[Problem] = ()) -> str:
    script = "\n".join(map(_read, _SCRIPTS))
    data = json.dumps(page_data(results, problems), separators=(",", ":"))
    pieces = {
        "SCRIPT_HASH": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "STYLE": _read("page.css"),
        "SCRIPT": script,
        "DATA": data.replace("<", "\\u003c"),  # last, so that nothing in it is taken for a placeholder
    }
    template = _read("page.html")
    for name, piece in pieces.items():
        template = template.replace(f"@{name}@", piece)
    return template


def _read(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")
