"""The HTTP side of the stand-in."""

import gzip
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from . import embeddings
from .billing import Billing
from .formats import Converse, Responses, format_for
from .script import loop

COMPRESSORS = {"gzip": gzip.compress}
with suppress(ImportError):  # .ci/installs runs the examples with no extras
    import brotli
    import zstandard

    COMPRESSORS |= {"br": brotli.compress, "zstd": zstandard.compress}


class StandIn:
    def __init__(self, script=None):
        self.script = script or loop()
        self.billing = Billing()
        self.bills = []
        self.embedded = []  # the tokens of each embedding call
        self.requests = []  # (path, headers) of everything that arrived
        self.errors = []  # statuses to answer the next model calls with
        self.pages = {}  # path: (status, headers, bytes or an iterator of them), or a function of the body giving that
        self.encoding = None
        self.delay = 0
        self.cut_streams_after = None  # events
        self.held = {}  # response id: its conversation
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._running = False

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        self._running = True
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self._running:
            self._running = False
            self._server.shutdown()
            self._server.server_close()

    def forget(self):
        """An empty cache and an empty bill."""
        self.billing.cached.clear()
        self.bills.clear()
        self.embedded.clear()

    def respond(self, path, raw, key=""):
        if page := self.pages.get(path):
            return page(raw) if callable(page) else page
        if path.endswith("/embeddings"):
            body, tokens = embeddings.reply(json.loads(raw))
            self.embedded.append(tokens)
            return 200, {"content-type": "application/json"}, body
        if (wire := format_for(path)) is None:
            return 404, {}, b"not found"
        if self.errors:
            error = {"type": "error", "error": {"type": "api_error", "message": "as scripted"}}
            return (
                self.errors.pop(0),
                {"content-type": "application/json", "retry-after-ms": "5"},
                json.dumps(error).encode(),
            )
        body = json.loads(raw)
        ask = wire.ask(body, path, self.held)
        ask.key = key
        answer = self.billing.shape(ask, self.script(ask))
        self.bills.append(bill := self.billing.bill(ask, answer))
        time.sleep(self.delay)
        reply = wire.reply(ask, answer, bill)
        if isinstance(wire, Responses):
            self.held[reply["id"]] = wire.items(body, self.held) + reply["output"]
        if not ask.stream:
            return 200, {"content-type": "application/json"}, json.dumps(reply).encode()
        kind = "application/vnd.amazon.eventstream" if isinstance(wire, Converse) else "text/event-stream"
        events = wire.events(reply, body)
        return (
            200,
            {"content-type": kind},
            iter(events if self.cut_streams_after is None else [*events[: self.cut_streams_after], None]),
        )


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        standin, path = self.server.standin, unquote(urlsplit(self.path).path)
        standin.requests.append((path, {name.lower(): value for name, value in self.headers.items()}))
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "").partition("Bearer ")[2]
        status, headers, body = standin.respond(path, self._body(), key)
        if isinstance(body, bytes) and standin.encoding:
            body, headers = COMPRESSORS[standin.encoding](body), headers | {"content-encoding": standin.encoding}
        framing = {"content-length": len(body)} if isinstance(body, bytes) else {"transfer-encoding": "chunked"}
        self.send_response(status)
        # Closing each connection means that a stopped stand-in is really gone.
        for name, value in (
            headers | framing | {"connection": "close", "set-cookie": "session=0123456789abcdef0123"}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        with suppress(OSError):
            if isinstance(body, bytes):
                self.wfile.write(body)
                return
            for chunk in body:
                if chunk is None:  # break the connection
                    return
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_DELETE = do_POST

    def _body(self):
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def log_message(self, *args):
        pass
