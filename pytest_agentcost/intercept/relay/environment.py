"""The variables that lead a program to the relay."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ...cassette.secrets import secrets_in
from ...providers import base_urls
from .child import Child
from .outbound import domain_of

_NODE_GUARD = Path(__file__).with_name("node_guard.cjs")
_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"']*)""", re.MULTILINE)
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts")
_OTHER_PROXIES = ("http_proxy", "all_proxy")


def changes(child: Child, words: list[str], environment: Mapping[str, str], folder: str) -> dict[str, str]:
    dotenv = from_dotenv(words, folder)
    urls = base_urls.in_effect({**dotenv, **environment})
    child.secrets = secrets_in(dotenv) + secrets_in(environment)
    return {
        **{name: value for name, value in base_urls.TELEMETRY_OFF.items() if name not in environment},
        **{name: child.relayed(name, url) for name, url in urls.items()},
        **_in_both_cases(_proxies(child)),
        **_for_node(child, environment),
        **_for_git(child, environment),
    }


def from_dotenv(words: list[str], folder: str) -> dict[str, str]:
    """A loader keeps what is already set, so our default would send a gateway's key to the provider instead."""
    for path in _dotenv_paths(words, folder):
        with suppress(OSError):
            if path.is_file():  # not a named pipe, which a secrets manager may put there
                found = _ASSIGNMENT.findall(path.read_text(encoding="utf-8-sig", errors="replace"))
                return {name: "" if "$" in value else value for name, value in found}
    return {}


def _dotenv_paths(words: list[str], folder: str) -> Iterator[Path]:
    """Loaders look upwards from the script, or from the working directory."""
    scripts = [os.path.dirname(word) for word in words[:2] if word.endswith(_SCRIPTS)]
    for start in (Path(folder, place) for place in (*scripts, "")):
        yield from (place / ".env" for place in (start, *start.parents))


def _proxies(child: Child) -> dict[str, str]:
    """HTTPS comes through the relay, which refuses providers' hosts and passes the rest on as before."""
    outbound = child.outbound
    if not outbound.can_tunnel:
        child.ask(lambda handler: handler.process(child.program, None))
        return {"no_proxy": ",".join([*outbound.no_proxy, "127.0.0.1"])} if "*" not in outbound.no_proxy else {}
    exempt = [
        entry for entry in outbound.no_proxy if entry != "*" and not base_urls.covers_a_provider(domain_of(entry))
    ]
    unused = dict.fromkeys(_OTHER_PROXIES, "") if "*" in outbound.no_proxy else {}
    return {"https_proxy": child.proxy_url, "no_proxy": ",".join([*exempt, "127.0.0.1"]), **unused}


def _in_both_cases(variables: dict[str, str]) -> dict[str, str]:
    upper = {name.upper(): value for name, value in variables.items()}
    return upper if os.name == "nt" else upper | variables


def _for_node(child: Child, environment: Mapping[str, str]) -> dict[str, str]:
    """Node follows no proxy variable unless it is told to, and before version 22 cannot be told."""
    guard = f"--require {json.dumps(str(_NODE_GUARD), ensure_ascii=False)}"
    return {
        "NODE_OPTIONS": f"{guard} {environment.get('NODE_OPTIONS', '')}".strip(),
        "AGENTCOST_RELAY": child.proxy_url,
    }


def _for_git(child: Child, environment: Mapping[str, str]) -> dict[str, str]:
    """Git would hand the proxy's password to the user's credential helper to keep."""
    count = environment.get("GIT_CONFIG_COUNT", "")
    index = int(count) if count.isdigit() else 0
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": f"credential.http://{child.relay}.helper",
        f"GIT_CONFIG_VALUE_{index}": "",
    }
