"""What every kind of child process has to pass."""

import concurrent.futures.process  # noqa: F401 (pytester would forget it between runs, and its jobs could not be pickled)
import shutil
import textwrap
from pathlib import Path

from .harness import KEY
from .standin import loop

PRELUDE = """
import child, multiprocessing, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
COMMAND = [sys.executable, "-S", "child.py"]
def output(command=COMMAND, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=120, **options).stdout
def python(code, **options):
    return output([sys.executable, "-S", "-c", "import child, os\\n" + code], **options)
"""
MARKED = """
@pytest.mark.token_budget(**knob("limits", {}))
def test_it():
"""


def write(project, source):
    project.provider.script = loop(2)
    shutil.copy(Path(__file__).parent / "project/child.py", project.path)
    project.write(PRELUDE + textwrap.dedent(source))


def write_test(project, body):
    write(project, MARKED + textwrap.indent(textwrap.dedent(body), "    "))


def check_metered(project, cause="result of `scrape`, first sent in step 2", **options):
    provider = project.provider
    project.record(limits={"max_cost": 1e-6}, **options).fails("step 1 was refused before it was sent")
    assert not provider.bills

    recorded = project.record(**options).passes().run
    assert [step["input_tokens"] for step in recorded["steps"]] == [bill.input for bill in provider.bills]
    assert len(recorded["steps"]) == 2
    assert recorded["cost"] > 0
    cassette = project.cassette.read_text(encoding="utf-8")
    assert f"{provider.url}/v1/" in cassette
    assert KEY not in cassette

    provider.requests.clear()
    replayed = project.run(**options).passes().run
    assert (replayed["steps"], replayed["notes"]) == (recorded["steps"], [])
    # With the provider in reach and a key at hand, too.
    fatter = project.run(online=True, page_words=3000, **options).fails()
    assert [found[: len(cause)] for found in fatter.causes] == [cause], fatter.text
    assert not provider.requests
