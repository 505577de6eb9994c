"""Cache regressions are priced and named offline, and match what the stand-in then bills."""

import pytest

from .standin import loop

CACHED = {"system_words": 3000, "cache": "prefix", "page_words": 150, "other_page_words": 150}


@pytest.fixture(autouse=True)
def _five_steps(project):
    project.provider.script = loop(5)


def assert_close(offline, billed):
    assert offline["input_tokens"] == pytest.approx(billed["input_tokens"], rel=0.03)
    assert offline["cost"] == pytest.approx(billed["cost"], rel=0.05)


@pytest.mark.parametrize(
    ("recorded", "today", "cause"),
    [
        (
            CACHED,
            {"clock": True},
            "a clock was added to the instructions (system prompt), which loses the cache: the cached prefix changes",
        ),
        (CACHED | {"cache": "advancing"}, {"clock": True}, "the cached prefix changes"),
        (CACHED, {"cache": None}, "the cache breakpoint (cache_control) on the instructions was removed"),
        (
            CACHED | {"cache": "top"},
            {"cache": "prefix", "page_words": 150},
            "the cache breakpoint (cache_control) on the latest message was removed",
        ),
        (
            CACHED | {"system_words": 1200, "page_words": 60_000, "fat_page": "/4"},
            {"cache": "advancing"},
            "a cache write is never read: step 5",
        ),
        (
            CACHED | {"system_words": 900, "page_words": 250},
            {"system_words": 600},
            "under claude-sonnet-4-6's cache floor",
        ),
        (CACHED, {"ttl": {"ttl": "1h"}}, "longer, dearer lifetime"),
        (CACHED | {"api": "responses", "model": "gpt-5.6-terra"}, {"clock": True}, "the cached prefix changes"),
        (
            CACHED | {"api": "chat", "model": "gpt-5.6-terra"},
            {"extra": {"prompt_cache_options": {"mode": "explicit"}}},
            "was removed",
        ),
        (CACHED | {"api": "chat"}, {"clock": True}, "the cached prefix changes"),
    ],
    ids=[
        "clock",
        "clock-advancing",
        "removed",
        "top-removed",
        "unread",
        "floor",
        "hour",
        "paid-clock",
        "paid-off",
        "automatic-clock",
    ],
)
def test_a_cache_regression_fails_with_its_cause(project, recorded, today, cause):
    project.knobs = recorded
    project.record().passes()
    offline, live = project.run(**today).fails("cost grew"), project.live(**today).fails("cost grew")
    for result in (offline, live):
        assert cause in "{what}: {detail}".format(**result.run["causes"][0])
    assert_close(offline.run, live.run)


@pytest.mark.parametrize("today", [{"uuid": True}, {"adjective": "most diligent"}], ids=["uuid", "reworded"])
@pytest.mark.parametrize("warm", [False, True], ids=["cold", "warm"])
def test_harmless_changes_to_cached_text_pass(project, today, warm):
    project.reports = True
    project.knobs = CACHED | {"cache": "advancing"}
    project.record().passes()
    if warm:
        assert project.run("--record-cassettes").passes().run["steps"][0]["cache_read_tokens"] > 3000
    offline = project.run(**today).passes().run
    assert_close(offline | {"cost": offline["cold_cost"]}, project.live(**today).passes().run)


def test_a_sliding_window_saves_tokens_but_breaks_the_cache(project):
    project.knobs = CACHED | {"cache": "advancing", "page_words": 2000}
    project.record().passes()
    result = project.run(keep_turns=3).fails("the cached prefix changes between steps 4 and 5")
    assert result.run["input_tokens"] < result.run["baseline"]["input_tokens"]


def test_a_warm_recording_is_no_cheaper_a_baseline(project):
    project.reports = True
    project.knobs = CACHED
    project.live().passes()
    warm = project.run("--record-cassettes").passes().run
    cold = project.record().passes().run
    assert cold["cost"] > warm["cost"] * 1.3
    assert cold["cold_cost"] == pytest.approx(warm["cold_cost"], rel=0.001) == pytest.approx(cold["cost"], rel=0.001)


@pytest.mark.parametrize("cache", ["prefix", "advancing"])
def test_the_cache_is_not_blamed_for_a_fatter_tool(project, cache):
    project.knobs = CACHED | {"cache": cache}
    project.record().passes()
    offline = project.run(page_words=5000, fat_page="/4").fails()
    assert offline.causes == ["result of `scrape`, first sent in step 5, grew"]
    assert offline.run["causes"][0]["cost"] == pytest.approx(
        offline.run["steady_cost"] - offline.run["baseline"]["steady_cost"], rel=0.02
    )
    assert_close(offline.run, project.live(page_words=5000, fat_page="/4").run)


def test_the_luck_of_a_best_effort_cache_is_no_drift(project):
    project.knobs = CACHED | {"api": "chat"}
    lucky = project.record().passes().run
    project.provider.billing.best_effort_hits = False
    assert project.record().passes().run["cost"] > lucky["cost"] * 1.5
    project.run().passes()


def test_a_best_effort_cache_that_never_hit_is_not_counted_on(project):
    project.knobs, project.provider.billing.best_effort_hits = CACHED | {"api": "chat"}, False
    project.record().passes()
    project.run(clock=True).passes()


def test_an_automatic_cache_reads_up_to_a_change_inside_a_block(project):
    project.knobs = CACHED | {"api": "chat", "page_words": 1}
    project.record().passes()
    assert project.run(clock_at_end=True).passes().run["steps"][-1]["cache_read_tokens"] > 3000


def test_a_host_that_ignores_breakpoints_is_not_said_to_lose_them(project, monkeypatch):
    monkeypatch.setattr(project.provider.billing, "_at_breakpoints", lambda *_: None)
    project.knobs = CACHED
    project.record().passes()
    project.run(cache=None).passes()
    project.run(clock=True).passes()


def test_verbose_failures_give_advice(project):
    project.reports = True
    project.knobs = {"system_words": 1500}
    project.record().passes()
    failed = project.run("-v", page_words=4000, fat_page="/2").fails(
        "no cache $", "best placement $", "over the cache floor"
    )
    failed.says("shrink the result of `scrape` in step 3", "sent 3 times")
    options = failed.run["advice"]["caching"]
    assert options["best"] < options["advancing"] < options["prefix_only"] < options["no_cache"]
    assert options["advancing"] == pytest.approx(
        project.live(page_words=4000, fat_page="/2", cache="advancing").run["cost"], rel=0.03
    )


def test_a_breakpoint_in_a_one_step_test_is_judged_by_the_runs_that_follow(project):
    project.provider.script, project.knobs = loop(1), CACHED
    project.record(cache=None).passes()
    project.run().passes().says("well under the baseline")
    project.record("--agentcost-update").passes()
    project.run(cache=None).fails("in the steady state", "on the instructions was removed")
    project.run(cache=None, extra={"cache_control": {"type": "ephemeral"}}).fails(
        "moved from the instructions to the latest message"
    )


FAN_OUT = """
    from concurrent.futures import ThreadPoolExecutor

    @pytest.mark.token_budget
    def test_it():
        with ThreadPoolExecutor(knob("workers", 1)) as pool:
            list(pool.map(research, "abcd"))
"""


def test_calls_that_now_start_together_cost_what_the_bill_says(project, monkeypatch):
    import threading

    project.write(FAN_OUT)
    project.provider.script, project.knobs = loop(1), CACHED
    project.record().passes()
    together, bill = threading.Barrier(4), project.provider.billing.bill

    def before_any_has_written(ask, answer):
        together.wait(10)
        with lock:
            project.provider.billing.cached.clear()
            return bill(ask, answer)

    lock, project.provider.delay = threading.Lock(), 0.3
    with monkeypatch.context() as patch:
        patch.setattr(project.provider.billing, "bill", before_any_has_written)
        project.live(workers=4).fails("less of the same input is read from the cache")
        project.record("--agentcost-update", workers=4).passes()
    warm = project.run("--agentcost-live", workers=4).passes().says("no change").run
    assert warm["cache_write_tokens"] == 0


def test_misses_that_no_request_explains_are_misses_all_the_same(project, monkeypatch):
    """As when each call's key belongs to another workspace."""
    project.knobs, billing = CACHED, project.provider.billing
    project.record().passes()
    bill = billing.bill
    monkeypatch.setattr(billing, "bill", lambda ask, answer: billing.cached.clear() or bill(ask, answer))
    project.live().fails("less of the same input is read from the cache")


def test_a_baseline_that_gave_the_cache_no_chance_credits_later_hits(project):
    project.knobs = CACHED | {"api": "chat"}
    project.record(clock=True).passes()
    offline = project.run().passes().says("well under the baseline").run
    assert_close(offline, project.live().passes().run)


def test_a_warm_prefix_is_not_read_by_a_model_whose_floor_is_above_it(project):
    project.knobs = {"cache": "prefix", "system_words": 1500}
    project.record().passes()
    assert project.run("--record-cassettes").run["steps"][0]["cache_read_tokens"]
    assert project.run(model="claude-haiku-4-5").run["cache_read_tokens"] == 0


@pytest.mark.parametrize("cache", ["advancing", "top"])
def test_a_conversation_that_an_earlier_run_left_warm_is_cold_in_the_steady_state(project, cache):
    project.knobs = CACHED | {"cache": cache}
    cold = project.record().passes().run
    warm = project.run("--record-cassettes", "--agentcost-update").passes().run
    assert warm["cache_write_tokens"] == 0
    assert warm["steady_cost"] == pytest.approx(cold["steady_cost"], rel=0.001)
    project.record().passes()
