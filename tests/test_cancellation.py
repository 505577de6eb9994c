"""A client that gave up on a call takes the same path on replay. tests/frameworks has more kinds of client."""

from . import giving_up


def test_a_slow_reply_that_did_arrive_is_slow_again(project):
    giving_up.impatient(project, "job that finishes late")
    giving_up.takes_the_same_path(project)


def test_a_cancelled_call_may_neither_grow_nor_be_waited_for(project):
    giving_up.impatient(project, "wait_for")
    project.record().passes()
    giving_up.sees_a_fatter_slow_call(project)
    giving_up.needs_recording_without_its_deadline(project)
