"""What becomes of a recording: the test's cassette, or a file set aside."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..cassette import files
from ..cassette import format as cassette_format
from ..cassette.format import Cassette
from ..cassette.journal import Journal
from ..cassette.redaction import Redactor
from ..cassette.secret_names import Kind, kind_of
from ..cassette.secrets import is_secret_variable
from ..measure.run import Run
from ..providers import credentials
from . import background
from .upstream import Upstream

_HTTP = ("http://", "https://")


class Recording:
    def __init__(self, upstream: Upstream, test: str, cassette_dir: Path, destination: Path) -> None:
        """Raises `InputError` if what is about to be paid for could not be kept."""
        self.destination = destination
        self._upstream = upstream
        self._head = Cassette(recorded_at=upstream.began_at, test=test)
        self._journal = upstream.journal = Journal(cassette_dir, destination.stem, self._head)
        self._variables_read: dict[str, str] = {}
        self._saved_exchanges = 0
        for path in (destination, self._journal.path):
            files.check_writable(path)

    @property
    def is_saved(self) -> bool:
        return self._saved_exchanges > 0

    @property
    def kept_aside(self) -> Path | None:
        return self._journal.path if self._journal.calls_on_disk else None

    def note_variable(self, name: str, value: str) -> None:
        """The run read it, and so may crash on replay without it, though no request used it."""
        self._variables_read[name] = value

    def save(self, run: Run) -> None:
        with files.naming(self.destination):
            files.write_whole(self.destination, self._dump(run))
        self._saved_exchanges = len(run.log.forwarded)

    def close(self, run: Run) -> None:
        """Saves again if fixtures made more requests while tearing down."""
        if self.is_saved:
            if len(run.log.forwarded) > self._saved_exchanges:
                self.save(run)
            self._journal.discard()

    def _stand_ins(self) -> Iterator[tuple[str, str | None]]:
        secrets = self._upstream.secrets
        secrets.learn_environment()
        for name, value in sorted(self._variables_read.items()):
            is_secret = value in secrets.values or is_secret_variable(name, value)
            if name in credentials.ALL_KEYS or (is_secret and _opens_an_http_service(name, value)):
                masked = Redactor(secrets).url(value) if value.startswith(_HTTP) else value
                yield name, None if masked == value else masked

    def _dump(self, run: Run) -> bytes:
        estimated = [bill for bill in run.all_bills if bill.usage is not bill.call.reply.usage]
        for bill in estimated:  # kept, so that a replay needs no tokenizer and agrees on every Python
            bill.call.exchange.estimate = bill.usage.input, bill.usage.output
        for call in run.transcript.embeddings.values():
            call.exchange.estimate = (call.tokens, 0) if call.estimated else None
        used = self._upstream.secrets.variables_used
        whole = replace(
            self._head,
            exchanges=run.transcript.exchanges,
            rates=run.prices.used,
            key_variables=sorted(used),
            keys_read={name: stand_in for name, stand_in in self._stand_ins() if name not in used},
        )
        is_as_journalled = whole.exchanges == run.log.forwarded and len(whole.exchanges) == self._journal.calls_on_disk
        is_annotated = any(exchange.counted or exchange.estimate for exchange in whole.exchanges)
        return self._journal.under(whole) if is_as_journalled and not is_annotated else cassette_format.dump(whole)


def _opens_an_http_service(name: str, value: str) -> bool:
    """Only those are replayed. A database's password must not be stood in for, as the database is really reached."""
    if background.is_telemetry_variable(name):
        return False
    return value.startswith(_HTTP) or ("://" not in value and kind_of(name) is not Kind.PASSWORD)
