"""The model calls of child processes are metered as the test's own are."""

import subprocess
import sys
import textwrap
import threading
from contextvars import ContextVar
from pathlib import Path

import pytest

from pytest_agentcost.core.exchange import Exchange
from pytest_agentcost.intercept import door, handler

from .children import check_metered, write, write_test
from .harness import KEY, NOBODY_LISTENS
from .standin import Answer

WAYS = {
    "subprocess": "said = output()",
    "copied environment": 'said = output(env={**os.environ, "A": "b"})',
    "minimal environment": """
        said = output(env={name: os.environ[name] for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "KNOBS")})
    """,
    "shell": 'said = output(" ".join(COMMAND), shell=True)',
    "os.system": """
        os.system(" ".join(COMMAND) + " >said.txt")
        said = open("said.txt").read()
    """,
    "fork and exec": 'said = "Paris" * (os.spawnv(os.P_WAIT, sys.executable, COMMAND) == 0)',
    "asyncio": """
        async def main():
            return await (await asyncio.create_subprocess_exec(*COMMAND, stdout=subprocess.PIPE)).communicate()
        said = str(asyncio.run(main()))
    """,
    "anyio": """
        import anyio
        said = anyio.run(anyio.run_process, COMMAND).stdout.decode()
    """,
    "grandchild": 'said = python(f"import subprocess; subprocess.run({COMMAND})")',
    "forked Pool, with a client built before": """
        global client, job
        client = anthropic.Anthropic()
        def job():
            return research(client=client)
        job.__qualname__ = "job"
        with multiprocessing.get_context("fork").Pool(1) as pool:
            said = pool.apply_async(job).get(60)
    """,
    "forked executor": """
        with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
            said = pool.submit(child.run).result()
    """,
    "program started by a fork": """
        with multiprocessing.get_context("fork").Pool(1) as pool:
            said = pool.apply(output)
    """,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_child_is_metered(project, way):
    write_test(project, textwrap.dedent(WAYS[way]) + '\nassert "Paris" in said')
    check_metered(project)


def test_a_child_keeps_the_gateway_and_the_key_of_its_dotenv(project):
    (project.path / ".env").write_text(f'ANTHROPIC_BASE_URL="{project.provider.url}"\nANTHROPIC_API_KEY={KEY}-own\n')
    body = 'assert "Paris" in output([sys.executable, "child.py", "--dotenv"], env={"KNOBS": os.environ["KNOBS"]})'
    write_test(project, body)
    check_metered(project)


def test_a_child_with_no_base_url_is_replayed_as_the_provider(project):
    write_test(project, 'assert "Paris" in output(env={"ANTHROPIC_API_KEY": "x"} if knob("bare") else None)')
    project.record().passes()
    project.cassette.write_text(project.cassette.read_text().replace(project.provider.url, "https://api.anthropic.com"))
    assert len(project.run(bare=True).passes().run["steps"]) == 2


def test_the_cassette_shows_nothing_of_the_relay(project):
    body = """
        shown = python("print(url := os.environ['ANTHROPIC_BASE_URL']); child.ask(url + os.environ['HTTPS_PROXY']).read()")
        open("shown.txt", "w").write(shown)
    """
    write_test(project, body)
    project.record().passes()
    _, _, address, path = (project.path / "shown.txt").read_text().split("/")
    assert address not in project.provider.url
    assert not [text for text in (address, path.partition(".")[0]) if text in project.cassette.read_text()]


def test_the_secrets_of_a_childs_environment_and_dotenv_are_masked(project):
    given, loaded = "qZ81mmvLk0293hhdTTa7", "Xw72bbnPq8841kkeRRc3"
    (project.path / ".env").write_text(f"MAIL_TOKEN={loaded}\n")
    body = f"""
        python("child.run('use {given} and {loaded}')", env=os.environ | {{"SHOP_TOKEN": "{given}"}})
    """
    write_test(project, body)
    project.record().passes()
    assert not [secret for secret in (given, loaded) if secret in project.cassette.read_text()]
    assert not any(step["estimated"] for step in project.run().passes().run["steps"])


def test_the_relay_answers_no_one_without_the_token(project):
    body = """
        code = '''
        url = os.environ["ANTHROPIC_BASE_URL"]
        try:
            child.ask("hello", base_url=url.rpartition("/")[0] + "/0123abcd.anthropic_base_url")
        except RuntimeError as error:
            print(error)
        '''
        assert python(code.replace("\\n    ", "\\n")).startswith("403")
    """
    write_test(project, body)
    project.record(limits={"max_steps": 0}).passes()
    assert not project.provider.requests


def test_a_placeholder_is_never_swapped_for_the_real_key(project):
    write_test(
        project, 'output(env={**os.environ, "ANTHROPIC_API_KEY": "agentcost-placeholder-key-ANTHROPIC_API_KEY"})'
    )
    project.record().fails("there is no key to send")
    assert not project.provider.requests


def test_a_refusal_fails_the_test_though_the_child_is_ignored(project):
    write_test(project, 'output()\nif knob("again"):\n    output()')
    project.record().passes()
    project.run(again=True).fails("extra model call", "RuntimeError: 400")


def test_a_child_that_outlives_its_test_is_refused(project):
    source = """
        @pytest.mark.token_budget(max_steps=0)
        def test_it():
            global server
            server = subprocess.Popen([*COMMAND, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

        @pytest.mark.token_budget(max_steps=0)
        def test_later():
            assert server.communicate("hello")[0].startswith("400")
    """
    write(project, source)
    assert project.record().passes(2).says("outlived test_agent.py::test_it").status == 1
    assert not project.provider.requests


SHARED = {
    "server": """
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([*COMMAND, "--serve"], **options) as server:
            yield lambda question: print(question, file=server.stdin) or server.stdout.readline()
    """,
    "forked server": """
        fork = multiprocessing.get_context("fork")
        ours, its = fork.Pipe()
        def serve():
            for question in iter(its.recv, None):
                its.send(child.run(question))
        (server := fork.Process(target=serve)).start()
        its.close()
        yield lambda question: ours.send(question) or ours.recv()
        server.kill()
    """,
    "executor": """
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            yield lambda question: pool.submit(child.run, question).result()
    """,
}


@pytest.mark.parametrize("kind", SHARED)
def test_a_wider_fixtures_child_works_for_the_test_that_is_running(project, kind):
    tests = """
@pytest.mark.token_budget
@pytest.mark.parametrize("question", ["one", "two"])
def test_it(agent, question):
    assert question in agent(question)
"""
    write(project, f'@pytest.fixture(scope="module")\ndef agent():{SHARED[kind]}{tests}')
    assert [len(run["steps"]) for run in project.record().passes(2).runs] == [2, 2]
    project.provider.stop()
    project.run().passes(2)
    project.run("-k", "two").passes()
    project.run(page_words=3000).ended(failed=2).says("result of `scrape`")


@pytest.mark.parametrize("kind", SHARED)
def test_a_wider_fixtures_child_is_metered_though_an_unmetered_test_came_first(project, kind):
    tests = """
def test_before(agent):
    assert not knob("live") or "Paris" in agent("live")
@pytest.mark.token_budget
def test_it(agent):
    assert "Paris" in agent("replayed")
"""
    write(project, f'@pytest.fixture(scope="module")\ndef agent():{SHARED[kind]}{tests}')
    project.record().passes(2)
    project.run().passes(2)
    project.provider.requests.clear()
    project.run(online=True, live=True).passes(2)
    assert [headers["x-api-key"][: len(KEY)] for _, headers in project.provider.requests] == [KEY] * 2


def test_a_wider_fixtures_child_has_no_real_key_on_replay(project):
    source = """
        @pytest.fixture(scope="module")
        def shown():
            return python("print(*(os.getenv(name + '_API_KEY') for name in ('ANTHROPIC', 'GROQ')), file=open('keys', 'w'))")
        @pytest.mark.token_budget
        def test_it(shown):
            output()
    """
    write(project, source)
    project.record().passes()
    project.run(online=True).passes()
    assert (project.path / "keys").read_text().split() == ["agentcost-placeholder-key-ANTHROPIC_API_KEY", "None"]


POOLS = {
    "executor": "pool = ProcessPoolExecutor(1, FORK); run = lambda *job: pool.submit(*job).result()",
    "Pool": "pool = FORK.Pool(1); run = lambda work, *given: pool.starmap(work, [given])[0]",
}


@pytest.mark.parametrize("kind", POOLS)
def test_a_job_is_in_the_scope_that_submits_it(project, kind):
    source = f"""
        FORK = multiprocessing.get_context("fork")
        def test_it(agent_run):
            with agent_run.scope("judge", counted=False):
                {POOLS[kind]}
                run(child.run, "polite?")
            with pool, agent_run.scope("agent"):
                run(child.run)
            assert [len(part.steps) for part in (agent_run, *agent_run.scopes.values())] == [2, 2, 2]
    """
    write(project, source)
    project.record().passes()
    project.run(page_words=3000).fails("scope `agent`")


@pytest.mark.parametrize("kind", POOLS)
def test_a_job_is_metered_in_a_worker_that_an_unmetered_test_started(project, kind):
    source = f"""
        FORK = multiprocessing.get_context("fork")
        def test_before():
            global pool, run
            {POOLS[kind]}
            run(int)
        @pytest.mark.token_budget
        def test_it():
            run(child.run)
        def test_after():
            with pool:
                assert run(os.getenv, "ANTHROPIC_API_KEY") == os.getenv("ANTHROPIC_API_KEY")
                assert not knob("live") or "Paris" in run(child.run)
    """
    write(project, source)
    assert len(project.record(live=True).passes(3).run["steps"]) == 2
    project.provider.requests.clear()
    project.run().passes(3)
    project.run(online=True, page_words=3000).ended(passed=2, failed=1)
    assert not project.provider.requests


@pytest.mark.parametrize(("is_shared", "expected"), [(False, "at the start"), (True, "unset")])
def test_the_handler_is_called_in_the_context_that_started_the_child(is_shared, expected):
    variable = ContextVar("variable", default="unset")

    class Telling(handler.Handler):
        def request(self, request):
            return handler.Answer(Exchange("POST", request.url, status=200, body=variable.get().encode()))

    command = [sys.executable, "-BSc", "import child; print(child.ask('').read().decode())"]
    environment = {"ANTHROPIC_API_KEY": "x", "ANTHROPIC_BASE_URL": NOBODY_LISTENS}
    with door.install(Telling(), handler.Handler(), shares_threads=is_shared):
        variable.set("at the start")
        said = subprocess.check_output(command, cwd=Path(__file__).parent / "project", env=environment, text=True)
    assert said.strip() == expected


def test_a_stream_reaches_the_child_as_it_comes(project):
    is_read, waits = threading.Event(), []

    def events():
        yield b"first\n"
        waits.append(is_read.wait(20))
        yield b"second\n"

    project.provider.pages["/events"] = lambda _: (200, {}, events())
    project.provider.pages["/read"] = lambda _: (is_read.set(), (200, {}, b""))[1]
    body = """
        assert "second" in python(
            "from urllib.request import urlopen; url = os.environ['ANTHROPIC_BASE_URL'];"
            "events = urlopen(url + '/events'); events.readline(); urlopen(url + '/read'); print(events.read())"
        )
    """
    write_test(project, body)
    project.record(limits={"max_steps": 0}).passes()
    assert waits == [True]


def outcome_of(call):
    code = f"try:\n    {call}\nexcept Exception as error:\n    print(type(error).__name__)"
    return f"open('outcome.txt', 'w').write(python({code!r}))\noutput()"


def check_same_outcome(project, expected):
    for run in (project.record, project.run):
        run().passes()
        assert (project.path / "outcome.txt").read_text().strip() == expected


def test_a_call_that_the_child_gave_up_on_times_out_again(project):
    write_test(project, outcome_of("child.ask('slow', timeout=0.2)"))
    script, is_over = project.provider.script, threading.Event()
    project.provider.script = lambda ask: (
        (ask.question == "slow" and is_over.wait(20) and Answer("late")) or script(ask)
    )
    try:
        check_same_outcome(project, "TimeoutError")
    finally:
        is_over.set()


def test_a_broken_stream_breaks_again(project):
    write_test(project, outcome_of("child.ask('hello', stream=True).read()"))
    project.provider.cut_streams_after = 2
    check_same_outcome(project, "IncompleteRead")


def test_a_stream_that_the_child_left_is_replayed_as_far_as_it_came(project):
    write_test(project, outcome_of("print(child.ask('hello', stream=True).readline().decode())"))
    respond, is_over = project.provider.respond, threading.Event()

    def stalling(events):
        yield next(events)
        is_over.wait(20)

    def respond_slowly(*request):
        status, headers, body = respond(*request)
        return status, headers, body if isinstance(body, bytes) else stalling(body)

    project.provider.respond = respond_slowly
    try:
        check_same_outcome(project, "event: message_start")
    finally:
        is_over.set()
    assert "ClosedByClient" in project.cassette.read_text()
