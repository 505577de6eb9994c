"""A child's ways to other hosts. The user's proxy here answers for all of them, so nothing leaves this machine."""

import base64
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from pytest_agentcost.providers import base_urls

from .children import write, write_test

FETCH = "import urllib.request; print(urllib.request.urlopen('https://{}/page').read())"


class Proxy(socketserver.StreamRequestHandler):
    """Ends each tunnel's TLS, and hands what is inside to the stand-in."""

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        assert base64.b64encode(b"me:p@ss") in head
        self.server.tunnels.append(head.split()[1].decode())
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.connection, server_side=True) as client,
            socket.socket() as provider,
        ):
            provider.connect_ex(self.server.provider)
            other = {client: provider, provider: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out ca.pem "
        "-subj /CN=test -addext subjectAltName=DNS:api.anthropic.com,DNS:code.test"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


@pytest.fixture
def tunnels(project, certificate, monkeypatch):
    """The hosts that the user's proxy was asked for."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.daemon_threads, proxy.tunnels = True, []
        proxy.provider = ("127.0.0.1", urlsplit(project.provider.url).port)
        proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.tls.load_cert_chain(certificate, certificate.with_name("key.pem"))
        threading.Thread(target=proxy.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}")
        for name in ("SSL_CERT_FILE", "GIT_SSL_CAINFO"):
            monkeypatch.setenv(name, str(certificate))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        project.provider.pages["/page"] = (200, {}, b"a page")
        yield proxy.tunnels
        proxy.shutdown()


def test_calls_go_out_through_the_users_proxy_and_are_checked_against_their_certificates(project, tunnels):
    body = """
        left_out = ["ANTHROPIC_BASE_URL", *knob("without", [])]
        assert "Paris" in output(env={name: value for name, value in os.environ.items() if name not in left_out})
    """
    write_test(project, body)
    project.record(without=["SSL_CERT_FILE"]).fails("CERTIFICATE_VERIFY_FAILED")
    assert not project.provider.requests
    assert project.record().passes().run["cost"] > 0
    assert "https://api.anthropic.com/v1/messages" in project.cassette.read_text()
    project.run().passes()
    assert tunnels == ["api.anthropic.com:443"] * 3


def test_a_way_round_the_relay_fails_the_test(project, tunnels):
    write_test(project, f'output()\nif knob("stray"):\n    python({FETCH.format("api.anthropic.com")!r})')
    project.record().passes()
    for run in (project.record, project.run):
        run(stray=True).fails("was refused a connection to api.anthropic.com", "the child process `python")
    assert not tunnels

    project.configure("agentcost_ignore_hosts = api.anthropic.com")
    project.run(stray=True).passes().says("left out: any model calls that the child process `python")
    assert tunnels == ["api.anthropic.com:443"]


@pytest.mark.parametrize("exempt", ["*", ".anthropic.com"])
def test_no_proxy_opens_no_way_to_a_provider(project, monkeypatch, exempt):
    monkeypatch.setenv("no_proxy", exempt)
    code = "from urllib.request import proxy_bypass; print(bool(proxy_bypass('api.anthropic.com')))"
    write_test(project, f"assert python({code!r}).strip() == 'False'")
    project.run(limits={"max_steps": 0}).passes()


def test_other_hosts_are_reached_as_before(project, tunnels):
    write_test(project, f'assert "a page" in python({FETCH.format("code.test")!r})')
    assert project.run(limits={"max_steps": 0}).passes().run["notes"] == []
    assert tunnels == ["code.test:443"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_reaches_its_remote_and_keeps_no_password_of_ours(project, tunnels):
    project.provider.pages["/repo/info/refs"] = (200, {}, b"%s\trefs/heads/main\n" % (b"a" * 40))
    project.provider.pages["/repo/HEAD"] = (200, {}, b"ref: refs/heads/main\n")
    (project.path / ".gitconfig").write_text("[credential]\nhelper = store\n")
    write_test(project, 'assert "refs/heads/main" in output(["git", "ls-remote", "https://code.test/repo"])')
    project.run(limits={"max_steps": 0}).passes()
    assert set(tunnels) == {"code.test:443"}
    assert not (project.path / ".git-credentials").exists()


def test_a_proxy_that_the_relay_cannot_use_is_left_in_place_and_pointed_out(project, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "socks5://127.0.0.1:9")
    write_test(project, """assert python("print(os.environ['HTTPS_PROXY'])").startswith("socks5")""")
    project.run(limits={"max_steps": 0}).passes().says("sends straight to a provider")


def test_an_unmetered_tests_child_is_left_alone(project):
    source = """
        @pytest.mark.token_budget(max_steps=0)
        def test_it():
            os.system("true")

        def test_unmetered():
            assert python("print(os.environ['ANTHROPIC_BASE_URL'])").strip() == os.environ["SERVER"]
    """
    write(project, source)
    project.run().passes(2)


def test_no_variable_is_set_that_would_send_a_child_elsewhere():
    assert "OPENAI_BASE_URL" in base_urls.in_effect({})
    assert not [name for name in base_urls.in_effect({}) if "AZURE" in name or "VERTEX" in name]
    for name in ("OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT"):
        found = base_urls.in_effect({name: "https://gateway.test"})
        assert (found[name], found.get("OPENAI_BASE_URL")) == ("https://gateway.test", None)
