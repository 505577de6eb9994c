"""On replay, nothing that belongs to a metered test reaches a provider, and unmetered tests are left alone."""

import pytest

from .harness import KEY

# The key is read at import, as an application's settings would be, so no placeholder can stand in for it.
HEAD = """
import functools, queue, threading, time, urllib.request, requests
from concurrent.futures import ThreadPoolExecutor

SERVER, REAL_KEY = os.environ["SERVER"], os.environ.get("OPENAI_API_KEY", "none")
BODY = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "outside"}]}
URL, HEADERS = SERVER + "/v1/chat/completions", {"authorization": f"Bearer {REAL_KEY}"}

def by_requests():
    return requests.post(URL, json=BODY, headers=HEADERS).json()

def by_urllib():
    return json.load(urllib.request.urlopen(urllib.request.Request(URL, json.dumps(BODY).encode(), HEADERS)))

def by_sdk():
    return openai.OpenAI(api_key=REAL_KEY).chat.completions.create(**BODY)

def by_aiohttp():
    import aiohttp
    async def post():
        async with aiohttp.ClientSession() as session, session.post(URL, json=BODY) as response:
            return await response.json()
    return asyncio.run(post())

def embed():
    return openai.OpenAI(api_key=REAL_KEY).embeddings.create(model="text-embedding-3-small", input="a")

def draw():
    return requests.post(SERVER + "/v1/images/generations", json={"prompt": "a cat"})

def swallowed():
    try:
        by_requests()
    except BaseException:
        pass
"""


@pytest.fixture
def replay(project):
    """Records a suite with its outside calls switched off, then replays it with real keys and the provider in reach."""
    as_json = {"content-type": "application/json"}
    project.provider.pages = {"/v1/embeddings": (200, as_json, b'{"data": [{"embedding": [1.0]}]}')}

    def run(source, *arguments, **options):
        project.write(HEAD + source)
        project.record("-m", "token_budget", quiet=True)
        project.provider.requests.clear()
        return project.run(*arguments, online=True, **options)

    return run


@pytest.mark.parametrize("call", ["by_requests", "by_urllib", "by_sdk", "by_aiohttp", "embed", "draw", "swallowed"])
def test_a_wider_fixture_cannot_spend(project, replay, call):
    result = replay(f"""
@pytest.fixture(scope="session")
def warmed():
    knob("quiet") or {call}()

@pytest.mark.token_budget
def test_it(warmed):
    ask("hello")
""")
    result.ended(errors=1).says("session-scoped fixture `warmed` calls a model", "has no recording of that")
    assert not project.provider.requests


def test_a_wider_fixture_may_still_fetch_what_is_free(project, replay):
    project.provider.pages["/health"] = 200, {}, b"up"
    replay("""
@pytest.fixture(scope="module")
def service():
    assert requests.post(SERVER + "/health", json={"deep": True}).text == "up"

@pytest.mark.token_budget
def test_it(service):
    ask("hello")
""").passes()


@pytest.mark.parametrize("scope", ["class", "session"])
def test_nor_can_its_teardown_whichever_test_it_follows(project, replay, scope):
    result = replay(f"""
@pytest.fixture(scope={scope!r})
def closing():
    yield
    knob("quiet") or by_sdk()

@pytest.mark.token_budget
class TestAgent:
    def test_it(self, closing):
        ask("hello")

def test_live():
    by_requests()
""")
    result.ended(passed=2, errors=1).says("`closing` calls a model")
    assert len(project.provider.requests) == 1


def test_an_unmetered_test_gets_its_own_go_at_a_refused_fixture(project, replay):
    replay("""
@pytest.fixture(scope="module")
def warmed():
    return knob("quiet") or by_sdk()

@pytest.mark.token_budget
def test_it(warmed):
    ask("hello")

def test_live(warmed):
    assert warmed.choices
""").ended(passed=1, errors=1)
    assert len(project.provider.requests) == 1


LEFTOVERS = {
    "timer": "threading.Timer(0, late).start()",
    "thread": "threading.Thread(target=late, daemon=True).start()",
    "its own thread": "threading.Thread(target=lambda: (GO.wait(), threading.Thread(target=late).start())).start()",
    "pool job": "POOL.submit(late)",
    "callback": "POOL.submit(GO.wait, 10).add_done_callback(lambda _: late())",
    "thread pool job": "THREADS.apply_async(late)",
    "job for an older worker": "JOBS.put(late)",
}
LATE = """
GO, DONE, POOL = threading.Event(), threading.Event(), ThreadPoolExecutor(2)
THREADS, JOBS = __import__("multiprocessing.pool").pool.ThreadPool(1), queue.Queue()
threading.Thread(target=lambda: JOBS.get()(), daemon=True).start()

def late():
    GO.wait(10)
    swallowed()
    DONE.set()

@pytest.mark.token_budget
def test_it():
    ask("hello")
    if not knob("quiet"):
        {start}

def test_live():
    GO.set()
    assert DONE.wait(10)
    assert by_sdk().choices and POOL.submit(by_requests).result()["choices"]
"""


@pytest.mark.parametrize("kind", LEFTOVERS)
def test_what_outlives_its_test_is_refused_while_a_live_test_goes_out(project, replay, kind):
    result = replay(LATE.format(start=LEFTOVERS[kind])).passes(2)
    assert result.says("outlived test_agent.py::test_it").status == pytest.ExitCode.TESTS_FAILED
    assert len(project.provider.requests) == 2


@pytest.mark.parametrize(("seconds", "saying", "status"), [(0.2, "was refused", 1), (2.5, "is still running", 0)])
@pytest.mark.slow
def test_a_timer_that_outlives_the_whole_run(project, replay, seconds, saying, status):
    project.plugins = ("xdist",)
    source = f"""
@pytest.mark.token_budget
def test_it():
    ask("hello")
    knob("quiet") or threading.Timer({seconds}, swallowed).start()
"""
    assert replay(source, *["-n1"] * status, subprocess=True).passes().says(saying).status == status
    assert not project.provider.requests


def test_a_callback_at_exit_cannot_spend(project, replay):
    source = "@pytest.mark.token_budget\ndef test_it():\n    ask('hello')\n    knob('quiet') or __import__('atexit').register(by_requests)"
    replay(source, subprocess=True).says("1 passed", "outlived test_agent.py::test_it")
    assert not project.provider.requests


def test_a_thread_pool_made_by_a_metered_test_serves_a_live_one(project, replay):
    replay("""
from multiprocessing.pool import ThreadPool
pool = functools.cache(lambda: ThreadPool(1))

@pytest.mark.token_budget
def test_it():
    pool().map(ask, ["hello"])

def test_live():
    assert pool().apply_async(by_sdk).get(10).choices
    pool().close()
""").passes(2)
    assert len(project.provider.requests) == 1


def test_a_key_that_dotenv_loads_during_a_replay_is_the_real_one_afterwards(project):
    pytest.importorskip("dotenv")
    (project.path / ".env").write_text(f"ANTHROPIC_API_KEY={KEY}")
    source = CACHED_CLIENT.format(marker="").replace(
        "def shared():", "def shared():\n        __import__('dotenv').load_dotenv('.env')"
    )
    project.write(source.replace("anthropic.Anthropic(", "anthropic.Anthropic(base_url=knob('url'), "))
    project.knobs = {"url": project.provider.url}
    project.record("-k", "old").passes()
    project.run(subprocess=True).passes(2)
    assert KEY in str(project.provider.requests[-1][1])


def test_a_timer_is_not_blamed_on_the_next_metered_test(project, replay):
    source = LATE.format(start=LEFTOVERS["timer"]).partition("def test_live")[0]
    source += (
        "@pytest.mark.token_budget\ndef test_next():\n    GO.set()\n    knob('quiet') or DONE.wait(10)\n    ask('hi')"
    )
    replay(source).passes(2).says("outlived test_agent.py::test_it")
    assert not project.provider.requests


def test_a_task_left_on_a_shared_loop(project, replay):
    project.plugins = ("asyncio",)
    project.configure("asyncio_default_fixture_loop_scope = module")
    replay("""
pytestmark, TASKS = pytest.mark.asyncio(loop_scope="module"), []

async def late():
    while len(TASKS) < 2:
        await asyncio.sleep(0.01)
    await asyncio.to_thread(swallowed)

@pytest.mark.token_budget
async def test_it():
    await research_async()
    knob("quiet") or TASKS.append(asyncio.create_task(late()))

async def test_live():
    TASKS.append(None)
    await TASKS[0]
    assert "Paris" in await research_async()
""").passes(2).says("outlived test_agent.py::test_it")
    assert len(project.provider.requests) == 3


def test_a_worker_started_by_one_test_serves_whichever_gives_it_a_job(project, replay):
    result = replay("""
JOBS, ANSWERS = queue.Queue(), queue.Queue()

@functools.cache
def start():
    def serve():
        while question := JOBS.get():
            ANSWERS.put(ask(question))
    threading.Thread(target=serve, daemon=True).start()

def by_worker(question):
    start()
    JOBS.put(question)
    assert question in ANSWERS.get(timeout=10)

@pytest.mark.token_budget
@pytest.mark.parametrize("question", ["one", "two"])
def test_it(question):
    by_worker(question)

def test_live():
    by_worker("three")
    JOBS.put(None)
""")
    assert (result.passes(3).status, len(project.provider.requests)) == (0, 1)


@pytest.mark.slow
def test_an_unmetered_test_finds_nothing_patched(project):
    project.write("""
        import http.client, socket, threading, httpx2

        def hooks():
            return httpx2.HTTPTransport.handle_request, http.client.HTTPConnection.putrequest, socket.getaddrinfo, threading.Thread.start
        AT_IMPORT = hooks()

        @pytest.mark.token_budget
        def test_it():
            ask("hello")
            assert hooks() != AT_IMPORT

        def test_unmetered():
            assert hooks() == AT_IMPORT
    """)
    project.record(subprocess=True).passes(2)
    project.run(subprocess=True).passes(2)


@pytest.mark.slow
def test_a_client_library_first_imported_inside_the_test_is_seen(project):
    (project.path / "test_agent.py").write_text(
        "import os, sys, pytest\n@pytest.mark.token_budget\ndef test_it():\n    assert 'httpx2' not in sys.modules\n"
        "    import agent\n    agent.research()"
    )
    project.record(subprocess=True).passes()
    project.run(subprocess=True, page_words=3000).fails("result of `scrape`")


CACHED_CLIENT = """
    import functools

    @functools.cache
    def shared():
        return anthropic.Anthropic(api_key=os.environ["ANTHROPIC_API_KEY"])

    @pytest.mark.token_budget
    def test_old():
        research("old", shared())

    {marker}
    def test_new():
        research("new", shared())
"""


@pytest.mark.parametrize(
    ("marker", "flags"),
    [("@pytest.mark.token_budget", ["--record-missing-cassettes"]), ("", [])],
    ids=["missing", "live"],
)
def test_a_client_built_during_a_replay_later_sends_the_real_key(project, marker, flags):
    project.write(CACHED_CLIENT.format(marker=marker))
    project.record("-k", "old").passes()
    project.provider.requests.clear()
    project.run(*flags, online=True).passes(2)
    assert [KEY in str(headers) for _, headers in project.provider.requests] == [True] * 3
    assert KEY.encode() not in b"".join(project.files().values())


def test_with_no_real_key_the_placeholder_is_not_sent_either(project):
    project.write(CACHED_CLIENT.format(marker="@pytest.mark.token_budget"))
    project.record("-k", "old").passes()
    project.run("--record-missing-cassettes", online=False).ended(passed=1, failed=1).says(
        "ANTHROPIC_API_KEY is not set"
    )


SKIPS_WITHOUT_A_KEY = {
    "subscript": "try:\n    KEY = os.environ['OPENAI_API_KEY']\nexcept KeyError:\n    KEY = None",
    "client": "try:\n    KEY = openai.OpenAI()\nexcept openai.OpenAIError:\n    KEY = None",
    "helper": "from live_helper import KEY",
}


@pytest.mark.parametrize("how", SKIPS_WITHOUT_A_KEY)
def test_an_unmetered_module_gets_no_placeholder(project, how):
    project.record().passes()
    project.write(SKIPS_WITHOUT_A_KEY["subscript"], "live_helper")
    live = "\n@pytest.mark.skipif(not KEY, reason='live')\ndef test_live():\n    assert False"
    project.write(SKIPS_WITHOUT_A_KEY[how] + live, "test_live")
    project.run().ended(passed=1, skipped=1)


def test_an_application_module_is_lent_a_key_only_in_a_project_that_has_recordings(project):
    project.write("CLIENT = openai.OpenAI()", "application")
    project.write("import application\ndef test_plain():\n    pass", "test_a_first")
    project.budget("", "import application\napplication.CLIENT.responses.create(model='gpt-4.1', input='Hello')")
    (project.path / "cassettes").mkdir()
    (project.path / "cassettes/theirs.yaml").write_text("interactions: []")
    project.run("test_a_first.py").ended(errors=1).says("OpenAIError")
    project.record().passes(2)
    project.run().passes(2)


@pytest.mark.parametrize("recorded_with_it", [True, False])
def test_a_client_that_is_built_but_never_used_needs_no_key(project, recorded_with_it):
    project.budget("", "knob('build') and openai.OpenAI()\nresearch()")
    project.record(build=recorded_with_it).passes()
    project.run(build=True).passes()


def test_nor_does_any_other_service_that_the_recording_had_a_key_for(project, monkeypatch):
    project.budget("", "os.environ['TAVILY_API_KEY']\nassert os.environ['DB_PASSWORD'] == 'pw-4d1f9a7c'\nresearch()")
    monkeypatch.setenv("TAVILY_API_KEY", "made-up-5e8a7c1d3b")
    monkeypatch.setenv("DB_PASSWORD", "pw-4d1f9a7c")
    project.record().passes()
    monkeypatch.delenv("TAVILY_API_KEY")
    project.run().passes()


def test_a_test_of_the_missing_key_error_still_gets_it(project):
    body = "with pytest.MonkeyPatch.context() as patch, pytest.raises(openai.OpenAIError):\n    patch.delenv('OPENAI_API_KEY', False)\n    openai.OpenAI()\nresearch()"
    project.budget("", body)
    project.record().passes()
    project.run().passes()


def test_the_environment_may_be_replaced_with_a_dict(project):
    project.budget(
        "",
        "with pytest.MonkeyPatch.context() as patch:\n    patch.setattr(os, 'environ', dict(os.environ))\n    research()",
    )
    project.record().passes()
    project.run(adjective="bold").passes()


def test_nothing_is_paid_for_that_could_not_be_kept(project):
    (project.path / "cassettes").mkdir()
    (project.path / "cassettes/test_agent").write_text("a file where the folder should be")
    project.record().fails("nothing was sent, as it could not be kept", "cassettes/test_agent")
    assert not project.provider.requests


def test_a_webhook_from_the_environment_replays_where_that_is_not_set(project, monkeypatch):
    path = "/services/T0000/B0000/" + "a1B2c3D4" * 3
    project.provider.pages[path] = 200, {}, b"ok"
    project.budget(
        "", "import requests\nassert requests.post(os.environ['SLACK_WEBHOOK_URL']).text == 'ok'\nresearch()"
    )
    monkeypatch.setenv("SLACK_WEBHOOK_URL", project.provider.url + path)
    project.record().passes()
    assert b"a1B2c3D4" not in project.cassette.read_bytes()
    monkeypatch.delenv("SLACK_WEBHOOK_URL")
    project.run().passes()
    assert len(project.provider.requests) == 4
