"""Each type of evidence says when it is due, when it is only a note, and what ends it."""

import math

import pytest

from eventwatch.model.evidence import (
    EndsWhen,
    FailedAttempt,
    Fault,
    Misconfiguration,
    Rank,
    RepeatingWarning,
    Stall,
    Timing,
    Wait,
    recast,
)

NOW, SINCE = 10_000, 9_000
RUNNING = Timing(NOW, patience=60, stall_after=600, phase_since=8_000)
FAILED = RUNNING._replace(failed_at=9_030)
IMPATIENT = RUNNING._replace(patience=0)


@pytest.mark.parametrize("type_", [Fault, FailedAttempt, Misconfiguration, Stall])
@pytest.mark.parametrize(("wait", "due"), [(0, 0), (Wait.PATIENCE, 9_060), (Wait.STALL, 9_600), (25, 9_025)])
def test_it_is_due_after_its_wait(type_, wait, due):
    assert type_("Reason", "words", wait).due_at(SINCE, RUNNING) == due


def test_once_the_operation_has_failed_a_fault_need_not_last_and_a_mere_wait_still_must():
    assert Fault("FailedMount", "", Wait.PATIENCE).due_at(SINCE, FAILED) == 0
    assert Fault("Pending", "", Wait.PATIENCE, rank=Rank.WAITING).due_at(SINCE, FAILED) == 9_060
    assert Stall("Stalled", "", Wait.STALL).due_at(SINCE, FAILED) == 9_600


@pytest.mark.parametrize(("since", "due"), [(8_970, 9_030), (8_971, math.inf)])
def test_a_misconfiguration_explains_a_failure_only_if_it_was_due_by_then(since, due):
    assert Misconfiguration("SecretNotFound", "", Wait.PATIENCE).due_at(since, FAILED) == due


@pytest.mark.parametrize(("wait", "due"), [(100, 9_600), (700, 9_700)])
def test_a_stall_with_an_estimated_wait_is_due_no_sooner_than_any_other(wait, due):
    assert Stall("Overrunning", "", wait, estimated=True).due_at(SINCE, RUNNING) == due


@pytest.mark.parametrize(
    ("fields", "timing", "counts"),
    [
        ({"observed": 1}, RUNNING, True),
        ({"observed": NOW - 599, "came_once": True}, RUNNING, True),
        ({"observed": NOW - 600, "came_once": True}, RUNNING, False),
        ({"observed": 8_000, "per_phase": True}, RUNNING, True),
        ({"observed": 7_999, "per_phase": True}, RUNNING, False),
        ({"observed": 7_996, "per_phase": True}, RUNNING._replace(phase_lag=5), True),
        ({"observed": 8_910, "per_phase": True}, FAILED, True),
        ({"observed": 8_909, "per_phase": True}, FAILED, False),
    ],
)
def test_when_a_fault_counts(fields, timing, counts):
    assert (Fault("Reason", "", **fields).dismissal(timing) == "") is counts


@pytest.mark.parametrize(
    ("fields", "timing", "why_not"),
    [
        ({}, RUNNING, ""),
        ({"repeats": False}, RUNNING, "nothing shows that it holds the work up"),
        ({"repeats": False}, IMPATIENT, ""),
        ({"observed": NOW - 600}, RUNNING, "it has not been repeated"),
        ({"observed": NOW - 600}, IMPATIENT, "it has not been repeated"),
        ({"since": NOW - 59}, RUNNING, "it has not kept coming for long"),
        ({"since": 7_000}, RUNNING, "it began before this phase"),
        ({"since": 7_000, "on_owner": True}, RUNNING, ""),
        ({}, FAILED, "nothing shows that it holds the work up"),
        ({"observed": 9_000, "may_cause_failure": True}, FAILED, ""),
        ({"observed": 8_000, "may_cause_failure": True}, FAILED, "it is from long before the failure"),
    ],
)
def test_when_a_repeating_warning_counts(fields, timing, why_not):
    warning = RepeatingWarning("Slow", "", Wait.PATIENCE, **{"since": SINCE, "observed": NOW, "repeats": True} | fields)
    assert warning.dismissal(timing) == why_not


def test_a_repeating_warning_that_counts_has_lasted_already():
    assert RepeatingWarning("Slow", "", Wait.PATIENCE).due_at(NOW, RUNNING) == 0


def test_evidence_of_another_type_keeps_its_words_and_ends_in_that_types_way():
    fault = Fault("Evicted", "no memory", Wait.PATIENCE, SINCE, came_once=True, shared="Node/a")
    attempt = recast(fault, FailedAttempt, wait=0)
    assert attempt == FailedAttempt("Evicted", "no memory", 0, SINCE, shared="Node/a")
    assert [each.ends_when for each in (fault, attempt, recast(fault, Stall))] == [
        EndsWhen.CLEARED,
        EndsWhen.RETRY_SUCCEEDS,
        EndsWhen.WORK_MOVES,
    ]
    assert attempt.expires_at() == math.inf > fault.expires_at()
