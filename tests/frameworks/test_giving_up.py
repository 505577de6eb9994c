"""Every kind of client that gives up on a call. Slow, since their deadlines are real."""

import pytest

from .. import giving_up

WITH_A_DEADLINE = (
    *("wait_for", "in mid-stream", "trio", "requests", "SDK timeout", "aiohttp total", "aiohttp sock_read"),
    "job that is left behind",
)


@pytest.mark.parametrize("way", giving_up.WAYS)
def test_the_same_path_is_taken_and_every_call_is_measured(project, way):
    giving_up.impatient(project, way)
    giving_up.takes_the_same_path(project)
    giving_up.sees_a_fatter_slow_call(project)
    assert project.run(quick_words=1000).fails().limits == ["max_drift"]
    project.run(words=90).passes()


@pytest.mark.parametrize("way", WITH_A_DEADLINE)
def test_a_client_that_no_longer_gives_up_needs_recording(project, way):
    giving_up.impatient(project, way)
    project.record().passes()
    giving_up.needs_recording_without_its_deadline(project)


def test_a_fallback_is_not_skipped_because_a_later_try_got_through(project):
    giving_up.impatient(project, "SDK timeout")
    project.budget("", "from impatient import QUICK, SLOW, ask, sdk_timeout\nassert sdk_timeout() == QUICK\nask(SLOW)")
    giving_up.takes_the_same_path(project)
