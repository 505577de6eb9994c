"""The exceptions and failures that users meet."""

from typing import NamedTuple


class Violation(NamedTuple):
    """Why a metered test fails: a limit's name or a kind of refusal, and a sentence that stands alone."""

    limit: str
    message: str
    scope: str | None = None  # whose limit it is, if not the test's


class InputError(ValueError):
    """A file, limit or setting that we cannot use. Shown as a sentence, without a traceback."""


class TokenBudgetExceeded(Exception):
    """A step was refused before it was sent, because it would take the run past a ceiling."""

    def __init__(self, message: str, limit: str = "", step: int = 0, sent_tokens: int = 0, estimate: int = 0) -> None:
        super().__init__(message)
        self.limit = limit
        self.step = step
        self.sent_tokens = sent_tokens
        self.estimate = estimate
        self.scope: str | None = None  # whose ceiling it is, if not the whole run's
