"""Users' text in Markdown, where none of it may become markup, a link or a mention."""

import html
import re
from collections.abc import Iterable

from ..core.formatting import plain

_LONGEST_LINE = 600  # so that one long text does not take all of a comment's room
# Whatever could start Markdown, HTML, a link or a formula.
_SPECIAL = re.compile(r"[\\`*~\[\]<>&|@#]|\$(?!\d)|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")
# A name in backticks, or a word of which GitHub makes a mention, a link or an emoji even when it is escaped.
_CODE = re.compile(r"`([^`]+)`|((?<![^\s`])[^\s`]*?(?:[@#]|://|www\.|::|:[\w+-]+:|GH-\d)[^\s`]*)", re.IGNORECASE)
_STARTS_A_BLOCK = re.compile(r"^(?:[-+=](?=[\s=-]|$)|\d+[.)](?=\s))")


def prose(value: str, longest: int = _LONGEST_LINE) -> str:
    value = _shortened(value, longest).strip()
    pieces, at = [], 0
    for found in _CODE.finditer(value):
        pieces += [_words(value[at : found.start()]), literal(found[1] or found[2], longest + 1)]
        at = found.end()
    written = "".join([*pieces, _words(value[at:])])
    return _STARTS_A_BLOCK.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", written)


def literal(value: str, longest: int = _LONGEST_LINE) -> str:
    """In a code element, where GitHub makes no mentions or links either."""
    return f"<code>{_SPECIAL.sub(_entity, _shortened(value, longest))}</code>"


def preformatted(lines: Iterable[str]) -> str:
    """With no blank line inside, so that all of it is one HTML block in which Markdown means nothing."""
    escaped = (html.escape(_shortened(line, _LONGEST_LINE), quote=False) for line in lines if line.strip())
    body = re.sub(r"[\[`]", _entity, "\n".join(escaped))
    return f"<pre>{body}</pre>" if body else ""


def fenced(language: str, lines: Iterable[str], *, whole: bool = False) -> str:
    body = "\n".join(plain(line) if whole else _shortened(line, _LONGEST_LINE) for line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"


def _words(value: str) -> str:
    value = re.sub(r"(?<=[ (])~(?=\d)|^~(?=[\d ])", "≈", value.replace(" -> ", " → "))
    return _SPECIAL.sub(_entity, value)


def _shortened(value: str, longest: int) -> str:
    value = plain(value)
    return value if len(value) <= longest else f"{value[: longest // 2]}…{value[-longest // 2 :]}"


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"
