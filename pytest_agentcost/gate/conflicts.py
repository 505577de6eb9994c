"""The versions of a file that has merge conflicts in it."""

import re
from dataclasses import dataclass
from itertools import product

from ..core.errors import InputError

_MARKER = re.compile(rb"(<{7,}|\|{7,}|={7,}|>{7,})(?:\s|$)")
_OURS, _BASE, _THEIRS, _END = b"<", b"|", b"=", b">"
_MAY_FOLLOW = {_OURS: (_BASE, _THEIRS), _BASE: (_THEIRS,), _THEIRS: (_END,)}
_DEEPEST = 6  # each level doubles the versions
_UNPAIRED = "its conflict markers do not pair up"


@dataclass
class _Conflict:
    marker_size: int
    section: bytes = _OURS


def versions(text: bytes) -> list[bytes]:
    """One for each side, and for each side of a conflict within it. The common ancestor is left out."""
    lines = _with_sections(text)
    depth = max((len(sections) for sections, _ in lines), default=0)
    if depth > _DEEPEST:
        raise InputError(f"its conflicts are nested more than {_DEEPEST} deep")
    return [
        b"".join(line for sections, line in lines if sections == sides[: len(sections)])
        for sides in product((_OURS, _THEIRS), repeat=depth)
    ]


def _with_sections(text: bytes) -> list[tuple[tuple[bytes, ...], bytes]]:
    """Each line that is no marker, with the section of each conflict that it is in."""
    lines = []
    inside: list[_Conflict] = []
    for line in text.splitlines(keepends=True):
        if marker := _MARKER.match(line):
            _take(marker[1], inside)
        else:
            lines.append((tuple(conflict.section for conflict in inside), line))
    if inside:
        raise InputError(_UNPAIRED)
    return lines


def _take(marker: bytes, inside: list[_Conflict]) -> None:
    kind = marker[:1]
    # git gives the ancestor's own conflicts longer markers, and may show only some of them.
    if inside and inside[-1].section == _BASE and len(marker) != inside[-1].marker_size:
        return
    if kind == _OURS:
        inside.append(_Conflict(len(marker)))
    elif not inside or kind not in _MAY_FOLLOW[inside[-1].section]:
        raise InputError(_UNPAIRED)
    elif kind == _END:
        inside.pop()
    else:
        inside[-1].section = kind
