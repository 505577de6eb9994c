"""Which tests are metered."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .metered import MeteredTest

MARKER = "token_budget"
METERED: pytest.StashKey[MeteredTest] = pytest.StashKey()


def is_metered(item: pytest.Item) -> bool:
    fixtures = getattr(item, "fixturenames", None)
    return fixtures is not None and ("agent_run" in fixtures or item.get_closest_marker(MARKER) is not None)
