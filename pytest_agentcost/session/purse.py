"""What one pytest process has paid, and the ceiling that it shares with the others of its run."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..core.formatting import dollars


@dataclass
class Paid:
    cost: float = 0.0
    calls: int = 0
    unpriced: int = 0  # among those calls


@dataclass
class _Shared:
    spent: float = 0.0
    held: dict[str, float] = field(default_factory=dict)  # for the calls under way
    closed: str = ""  # why nothing more may be spent


class Purse:
    def __init__(self, ceiling: float | None, locked_file: Callable[[], AbstractContextManager[Path]]) -> None:
        self.ceiling = ceiling
        self.paid = Paid()
        self.largest_output = 0  # of any reply so far, or in a baseline
        self._locked_file = locked_file
        self._lock = threading.Lock()

    @property
    def why_closed(self) -> str:
        if self.ceiling is None:
            return ""
        with self._shared() as shared:
            return shared.closed

    def reserve(self, call: object, need: float) -> str:
        """Why not, if it cannot. Nothing is spent after a refusal, so that no later test is left half done."""
        with self._shared() as shared:
            before = shared.spent + sum(shared.held.values())
            if not shared.closed and self.ceiling is not None and before + need > self.ceiling:
                money = f"{dollars(before)} spent, and the next call is about {dollars(need)}"
                shared.closed = f"--agentcost-max-spend={self.ceiling:g} was reached ({money})"
            if not shared.closed:
                shared.held[_ticket(call)] = need
            return shared.closed

    def release(self, call: object) -> None:
        if self.ceiling is not None:
            with self._shared() as shared:
                shared.held.pop(_ticket(call), None)

    def pay(self, call: object, cost: float | None, unpriced_model: str = "") -> None:
        with self._lock:
            self.paid.cost += cost or 0
            self.paid.calls += 1
            self.paid.unpriced += cost is None
        if self.ceiling is not None:
            with self._shared() as shared:
                shared.held.pop(_ticket(call), None)
                shared.spent += cost or 0
                if shared.spent > self.ceiling and not shared.closed:
                    shared.closed = (
                        f"--agentcost-max-spend={self.ceiling:g} was passed, by replies longer than any before"
                    )
                if cost is None and not shared.closed:
                    problem = f"cannot be kept with no known price for {unpriced_model} (add it to agentcost_prices)"
                    shared.closed = f"--agentcost-max-spend={self.ceiling:g} {problem}"

    @contextmanager
    def _shared(self) -> Iterator[_Shared]:
        with self._locked_file() as path:
            shared = _Shared(**json.loads(path.read_text() or "{}"))
            yield shared
            path.write_text(json.dumps(asdict(shared)))


def _ticket(call: object) -> str:
    return f"{os.getpid()} {id(call)}"
