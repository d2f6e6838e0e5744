"""`advance`, the one function that moves a finding."""

import math
import random

import pytest

from eventwatch.diagnosis.tracking.lifecycle import Fatal, Holds, Over, Stage, Unsure, advance
from eventwatch.model.evidence import Fault, Finding, Place
from eventwatch.model.objects import LOCAL, Kind, Ref
from eventwatch.model.timeouts import SETTLE

PLACE = Place(Ref(LOCAL, Kind("v1", "Pod"), "shop", "copy"), "uid", "pod")
FINDING = Finding("id", Fault("FailedMount", "no such volume"), PLACE, ())
HOLDS = Holds(FINDING, since=40, due_at=100)
GONE = Over("deleted", rests_on_absence=True)


def after(*steps):
    """Each step is a time and a signal."""
    tracked = None
    for now, signal in steps:
        tracked = advance(tracked, signal, now)
    return tracked


def test_it_is_pending_until_it_is_due_and_remembers_when_it_was_first_seen():
    pending = after((50, HOLDS), (99, HOLDS))
    assert (pending.stage, pending.opens_at) == (Stage.PENDING, 100)
    opened = advance(pending, HOLDS, 100)
    assert (opened.stage, opened.opens_at, opened.since, opened.seen) == (Stage.OPEN, math.inf, 40, 50)


def test_an_open_one_stays_open_though_its_due_time_moves_and_takes_the_new_words():
    reworded = Finding("id", Fault("FailedMount", "access denied"), PLACE, ())
    tracked = after((100, HOLDS), (101, Holds(reworded, 101, 161)))
    assert (tracked.stage, tracked.finding) == (Stage.OPEN, reworded)


@pytest.mark.parametrize(("seen", "stage"), [(99, Stage.DROPPED), (100, Stage.RESOLVED)])
def test_only_what_has_opened_is_resolved(seen, stage):
    tracked = after((seen, HOLDS), (200, Over("recovered")))
    assert (tracked.stage, tracked.resolution, tracked.has_ended) == (stage, "recovered", True)


@pytest.mark.parametrize(("seen", "stage"), [(99, Stage.PENDING), (100, Stage.OPEN)])
def test_while_nothing_is_known_it_neither_opens_nor_ends_and_needs_no_timer(seen, stage):
    tracked = after((seen, HOLDS), (100, GONE), (10_000, Unsure()))
    assert (tracked.stage, tracked.opens_at, tracked.ends_at) == (stage, math.inf, math.inf)


def test_an_absence_ends_it_once_it_has_lasted_however_often_it_is_looked_at():
    ending = after((100, HOLDS), (200, GONE), (202, GONE), (204, GONE))
    assert (ending.stage, ending.ends_at) == (Stage.OPEN, 200 + SETTLE)
    assert advance(ending, GONE, 200 + SETTLE).resolution == "deleted"
    assert advance(ending, Over("recovered"), 204).resolution == "recovered"


@pytest.mark.parametrize("between", [HOLDS, Unsure()])
def test_an_absence_that_is_interrupted_counts_afresh(between):
    assert after((100, HOLDS), (200, GONE), (204, between), (206, GONE)).ends_at == 206 + SETTLE


@pytest.mark.parametrize("before", [(), ((50, HOLDS),), ((100, HOLDS),)], ids=["unseen", "pending", "open"])
def test_a_failure_ends_it_with_no_resolution(before):
    tracked = after(*before, (200, Fatal(FINDING)))
    assert (tracked.stage, tracked.resolution, tracked.has_ended) == (Stage.FAILED, None, True)


def test_a_signal_that_is_repeated_changes_nothing_until_the_time_that_was_asked_for():
    chance = random.Random(0)
    for _ in range(300):
        now = chance.uniform(50, 110)
        tracked = advance(None, HOLDS, now)
        for _ in range(5):
            now += chance.uniform(0, 8)
            signal = chance.choice([HOLDS, GONE, Unsure()])
            if (tracked := advance(tracked, signal, now)).has_ended:
                break
            wake_at = min(tracked.opens_at, tracked.ends_at, now + 1000)
            assert now < wake_at
            assert advance(tracked, signal, chance.uniform(now, wake_at)) == tracked
