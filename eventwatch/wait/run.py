"""Follows the named operations on live clusters until each has ended or the time is up."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from eventwatch.cluster import clock
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.diagnosis.ledger import Change, Ledger
from eventwatch.diagnosis.monitor import MonitoredOwner, Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.explain.answer import Question, Survey
from eventwatch.explain.doubt import conventional_verdict
from eventwatch.explain.live import LiveAnswer, OwnerSelection
from eventwatch.explain.survey import Subject, find_subject
from eventwatch.kinds.rules import named
from eventwatch.model.errors import UserError
from eventwatch.model.text import listing
from eventwatch.report.diagnostics import log, log_errors
from eventwatch.wait.tallies import LEAST_GAP, Tallies
from eventwatch.wait.target import Exit, Target, why_outdated, worst

_TICK = 0.5
_LAST_LOOK = 3
"""How long an answer that is still loading may delay the end."""


class Waited(NamedTuple):
    code: Exit
    survey: Survey


class _Awaited:
    """One argument. A plan or schedule stands for its latest run, or for its first if it has had none."""

    def __init__(self, answer: LiveAnswer, question: Question, subject: Subject, fail_fast: bool) -> None:
        if len(subject.named) > 1:
            raise UserError(f"{question.name} is ambiguous: {listing([named(obj) for obj in subject.named])}")
        self.name = named(subject.named[0])
        self.selection = OwnerSelection(answer, question, subject)
        self.owner: MonitoredOwner | None = None
        self.code: Exit | None = None
        self._fail_fast = fail_fast
        self._target = Target(recurring=False, fail_fast=fail_fast)
        self._told = False
        self._oldest = clock.now() - answer.monitor.settings.lookback

    def choose(self) -> None:
        if self.owner or self.code is not None:
            return
        self.selection.refresh()
        if self.selection.lost_subject:
            self._end(Exit.CANCELED, f"{self.name} was deleted")
            return
        run = next((owner for owner in self.selection.owners if not owner.profile.spec.runs), None)
        schedule = next((owner for owner in self.selection.owners if owner.profile.spec.runs), None)
        state = schedule and schedule.diagnosis
        if schedule and not (
            state and state.history.caches_synced and not state.loading and (not run or run.diagnosis)
        ):
            return
        outdated = ""
        if state and run and run.diagnosis and run.diagnosis.operation.outcome == "succeeded":
            outdated = why_outdated(run.diagnosis, state, self._oldest) or ("" if state.complete else "cannot be read")
        if (
            state
            and state.recurrence
            and state.recurrence.unkept_run
            and (outdated or not run)
            and state.operation.outcome == "failed"
        ):
            if state.cause:
                self._end(Exit.FAILED, f"The last run of {self.name} has failed")
        elif run and not outdated:
            self._follow(run)
        elif not self.selection.unanswered:
            reason = f"{outdated}; waiting for its next run" if outdated else "has had no run; waiting for the first"
            self._tell(f"{self.name} {reason}")
            if self._fail_fast and state and state.cause:
                self._end(Exit.FAILED, f"{self.name} {state.trouble_between_runs or 'is stuck'}")

    def _follow(self, run: MonitoredOwner) -> None:
        self.owner, self._target = run, Target(recurring=run.profile.spec.recurring, fail_fast=self._fail_fast)
        if named(run.obj) != self.name:
            log.info(f"The latest run of {self.name} is {named(run.obj)}")
        self._judge(run.diagnosis)

    def note(self, update: Update) -> None:
        if self.owner and update.owner is self.owner.obj:
            self._judge(update.diagnosis)

    def _judge(self, diagnosis: Diagnosis | None) -> None:
        if self.code is not None or not (self.owner and diagnosis):
            return
        if (code := self._target.verdict(diagnosis)) is not None:
            self._end(code, f"{named(self.owner.obj)} {_ending(code, diagnosis)}")
        elif self._target.is_earlier_run:
            self._tell(f"{self.name} has no run under way; waiting for the next")
        elif (verdict := conventional_verdict(self.owner)) and verdict.state == "unknown":
            self._tell(
                f"{self.name} has no profile, and its status does not say whether it has ended; waiting until it does"
            )

    def _end(self, code: Exit, sentence: str) -> None:
        self.code = code
        log.info(sentence)

    def _tell(self, sentence: str) -> None:
        if not self._told:
            self._told = True
            log.info(sentence)


def _ending(code: Exit, diagnosis: Diagnosis) -> str:
    if code is Exit.SUCCEEDED:
        return "has succeeded"
    if code is Exit.CANCELED:
        return "was deleted" if diagnosis.state is OperationState.DELETED else "was canceled"
    if diagnosis.state is not OperationState.FAILED:
        return "is stuck"
    return "has partly failed" if diagnosis.operation.outcome == "partial" else "has failed"


async def wait(
    questions: Sequence[Question],
    reach: ClusterOptions,
    settings: Settings,
    show: Callable[[Change], None],
    *,
    limit: float = math.inf,
    fail_fast: bool = False,
    with_successes: bool = False,
) -> Waited:
    """The survey leaves out the operations that have succeeded, unless it is to be `with_successes`."""
    deadline = time.monotonic() + limit
    async with open_clusters(reach, settings.catalog.ignored_annotations) as clusters:
        answer = LiveAnswer(clusters, settings)
        subjects = [await find_subject(clusters, question, settings) for question in questions]
        targets = [_Awaited(answer, *pair, fail_fast) for pair in zip(questions, subjects, strict=True)]
        blind, tallies, next_tally = Ledger(settings.remind_every), Tallies(), 0.0
        while True:
            for target in targets:
                target.choose()
            for update in answer.step():
                log_errors(update)
                for change in update.changes:
                    show(change)
                for target in targets:
                    target.note(update)
            for target in targets:
                target.choose()  # A schedule's run is chosen once both have been diagnosed.
            under_way = [t.owner for t in targets if t.owner and t.owner.diagnosis and t.code is None]
            if under_way and not answer.loading and time.monotonic() >= next_tally:
                survey = answer.survey(questions[0], subjects[0], under_way, at_once=False)
                for news in filter(None, (tallies.news(each, survey.now) for each in survey.explanations)):
                    log.info(news)
                next_tally = time.monotonic() + LEAST_GAP
            troubles = blindness(clusters)
            for change in blind.diff(None, troubles, {finding.id: "recovered" for finding in blind.open}, time.time()):
                show(change)
            codes = [target.code for target in targets if target.code is not None]
            left = deadline - time.monotonic()
            if len(codes) == len(targets) or (fail_fast and Exit.FAILED in codes):
                break
            # An outage passes. A refusal to show the owners themselves does not.
            refused = any(finding.evidence.reason != "ClusterUnreachable" for finding in troubles)
            if refused and any(_is_unreadable(target) for target in targets if target.code is None):
                codes.append(Exit.BLIND)
                break
            if left <= 0 and (not answer.loading or left < -_LAST_LOOK):
                log.info(f"Timed out waiting for {listing([t.name for t in targets if t.code is None])}")
                codes.append(Exit.TIMED_OUT)
                break
            await answer.changes(min(_TICK, max(left, 0.05)))
        shown = [
            owner
            for t in targets
            if with_successes or t.code is not Exit.SUCCEEDED
            for owner in ([t.owner] if t.owner else t.selection.owners)
        ]
        return Waited(worst(codes), answer.survey(questions[0], subjects[0], shown, at_once=True))


def _is_unreadable(target: _Awaited) -> bool:
    owners = [target.owner] if target.owner else target.selection.owners
    return any(owner.unreadable for owner in owners) or (not target.owner and target.selection.unanswered)
