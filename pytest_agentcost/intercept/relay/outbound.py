"""The relay's own connections, made with the proxy and the certificates that the child would have used."""

import base64
import ipaddress
import os
import socket
import ssl
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from importlib import import_module
from urllib.parse import SplitResult, unquote, urlsplit

import h11

from ...core.exchange import is_local
from .peer import Peer

_CONNECT_SECONDS = 30
_PORTS = {"http": 80, "https": 443}
_CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass(frozen=True)
class Outbound:
    http_proxy: str = ""
    https_proxy: str = ""
    no_proxy: tuple[str, ...] = ()
    ca_file: str | None = None
    ca_folder: str | None = None
    extra_ca_file: str | None = None

    @classmethod
    def of(cls, environment: Mapping[str, str], folder: str) -> "Outbound":
        def setting(name: str) -> str:
            return environment.get(name, environment.get(name.upper(), ""))

        def path(*names: str) -> str | None:
            return next((os.path.join(folder, environment[name]) for name in names if environment.get(name)), None)

        return cls(
            setting("http_proxy") or setting("all_proxy"),
            setting("https_proxy") or setting("all_proxy"),
            tuple(setting("no_proxy").replace(",", " ").split()),
            path(*_CA_FILES),
            path("SSL_CERT_DIR"),
            path("NODE_EXTRA_CA_CERTS"),
        )

    @property
    def can_tunnel(self) -> bool:
        return not self.https_proxy or _parsed(self.https_proxy).scheme == "http"

    def proxy_for(self, url: SplitResult) -> SplitResult | None:
        host, proxy = url.hostname or "", self.https_proxy if url.scheme == "https" else self.http_proxy
        if not proxy or is_local(host) or any(_exempts(entry, host, port_of(url)) for entry in self.no_proxy):
            return None
        if _parsed(proxy).scheme != "http":
            raise OSError(f"the relay can use only an http:// proxy, not {_parsed(proxy).scheme}://")
        return _parsed(proxy)

    def connect(self, url: SplitResult) -> socket.socket:
        """Ready for a request. For plain HTTP it may lead to the proxy, which then needs the whole URL."""
        if url.scheme == "http":
            return _connect(self.proxy_for(url) or url)
        context = _trusting(self.ca_file, self.ca_folder, self.extra_ca_file)
        return context.wrap_socket(self.tunnel(url), server_hostname=url.hostname)

    def tunnel(self, url: SplitResult) -> socket.socket:
        if (proxy := self.proxy_for(url)) is None:
            return _connect(url)
        authority = url.netloc if url.port else f"{url.netloc}:{port_of(url)}"
        with ExitStack() as on_failure:
            peer = Peer(on_failure.enter_context(_connect(proxy)), h11.CLIENT)
            headers = [("host", authority), *login_to(proxy)]
            peer.send(h11.Request(method="CONNECT", target=authority, headers=headers), h11.EndOfMessage())
            if (status := peer.response().status_code) != HTTPStatus.OK:
                raise OSError(f"the proxy answered {status}")
            on_failure.pop_all()
        return peer.socket


def login_to(proxy: SplitResult) -> list[tuple[str, str]]:
    login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    return [("proxy-authorization", f"Basic {base64.b64encode(login).decode()}")] if proxy.username else []


def port_of(url: SplitResult) -> int:
    return url.port or _PORTS[url.scheme]


def domain_of(no_proxy_entry: str) -> str:
    return no_proxy_entry.lower().lstrip("*.")


def _parsed(proxy: str) -> SplitResult:
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _exempts(entry: str, host: str, port: int) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    return entry == "*" or any(name.endswith(f".{domain_of(entry)}") for name in (f".{host}", f".{host}:{port}"))


def _connect(url: SplitResult) -> socket.socket:
    connection = socket.create_connection((url.hostname, port_of(url)), _CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return connection


@lru_cache(maxsize=8)
def _trusting(ca_file: str | None, ca_folder: str | None, extra_ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file, capath=ca_folder)
    if not (ca_file or ca_folder):
        with suppress(ImportError):  # some builds of Python come with no certificates
            context.load_verify_locations(import_module("certifi").where())
    if extra_ca_file:
        context.load_verify_locations(extra_ca_file)
    return context
