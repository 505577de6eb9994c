"""Reads the code out of the manual, so that tests run exactly what it shows."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def code_blocks(page, language):
    """(heading above it, code) for each fenced block."""
    found, heading = [], ""
    for title, kind, code in re.findall(
        r"^#+ ([^\n]+)$|^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S
    ):
        heading = title or heading
        if kind == language and not title:
            found.append((heading, code))
    return found
