"""Where a session's answers come from."""

from enum import Enum


class Mode(Enum):
    REPLAY = "replay"  # from the cassette; nothing is sent
    RECORD = "record"  # from the provider, and kept as the cassette
    CHANGED = "changed"  # from the cassette where a request has not changed, and else as in RECORD
    LIVE = "live"  # from the provider, and not kept
