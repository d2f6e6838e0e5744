"""What a custom resource says of itself, read by the conventions that most operators follow.

The order is that of kstatus: deletion, observedGeneration, conditions, a phase or state word, an error field. Any sign
of failure wins over any sign of success, and success needs the object's own word with nothing in it that disagrees.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from eventwatch.model import vocabulary as known
from eventwatch.model.objects import Json
from eventwatch.model.status_fields import error_field, fields_in, phase_field, times_in
from eventwatch.model.times import parse_time
from eventwatch.model.vocabulary import moves_data, words_of

State = Literal[
    "failed", "partial", "error", "canceled", "succeeded", "ready", "paused", "running", "waiting", "unknown"
]
"""`error` may still pass, and `failed` will not. `running` may take hours, and `waiting` should not."""

NO_MESSAGE = "Its status says only"
_OUTCOME_KEYS = ("pass", "passed", "success", "successful", "succeeded")
_AMOUNTS_RESTORED = ({"files", "restored"}, {"items", "restored"})
_HISTORIES = frozenset(["history", "recent", "previous", "attempts", "transitions", "failed", "failure"])
_LAST_STATES = ("Phase", "State", "Status", "Result")
_READINESS = frozenset(["Ready", "Available", "Healthy", "Synced"])
_ENDINGS = frozenset(["Complete", "Completed", "Succeeded", "Success", "Successful", "Finished", "Done"])
_UNDER_WAY = frozenset([("progressing",), ("reconciling",), ("running",), ("processing",), ("in", "progress")])


class Verdict(NamedTuple):
    state: State
    reason: str
    """The object's own word for it, where it has one."""
    message: str = ""
    since: str = ""


class StatedCondition(NamedTuple):
    type: str
    status: str
    reason: str
    message: str
    since: str

    def says(self, state: State) -> Verdict:
        own = self.type if self.status == "True" else f"Not{self.type}"
        return Verdict(state, self.reason or own, self.message, self.since)


def verdict_of(obj: Json) -> Verdict:
    status, meta = _mapping(obj.get("status")), _mapping(obj.get("metadata"))
    is_run, conditions = moves_data(str(obj.get("kind"))), list(conditions_in(status))
    signs: dict[State, Verdict] = {}
    for sign in (*_of_phase(status), *_of_conditions(conditions, is_run), *_of_fields(status)):
        signs.setdefault(sign.state, sign)
    if signs.keys().isdisjoint(("ready", "succeeded")) and (blocked := next(filter(_is_blocked, conditions), None)):
        signs.setdefault("error", blocked.says("error"))
    if "unknown" in signs and not any(each.type in _READINESS for each in conditions):
        # Beside a phase that is not understood, `Progressing` may be left over from an earlier one.
        signs.pop("waiting", None)
    if "ready" in signs and is_run and signs.keys() & {"running", "unknown"}:
        # On a run, Ready may only mean that it has been accepted.
        del signs["ready"]
    verdict = _weighed(signs, status, conditions)
    if verdict.state in ("failed", "partial", "error"):
        return verdict
    if deleted := meta.get("deletionTimestamp"):
        return Verdict("waiting", "Terminating", since=str(deleted))
    if verdict.state not in ("succeeded", "canceled") and _is_suspended(obj):
        return Verdict("paused", "Suspended")
    if verdict.state in ("ready", "succeeded") and _is_outdated(meta, status):
        message = "Its status is about an earlier spec: observedGeneration is behind metadata.generation."
        # Many operators never look at a run again once it has ended.
        return Verdict("waiting" if verdict.state == "ready" else "unknown", "Outdated", message)
    if not conditions and not status and is_run and "snapshot" not in words_of(str(obj.get("kind"))):
        # Snapshots that only mirror a repository never get a status.
        return Verdict("waiting", "New", "No controller has written a status to it. Is its operator running?")
    return verdict


def _weighed(signs: dict[State, Verdict], status: Json, conditions: list[StatedCondition]) -> Verdict:
    error, note = error_field(status).text, _message(status)
    ended = signs.get("succeeded")
    for state in ("partial", "failed", "error"):
        if sign := signs.get(state):
            # A phase is only a word. The cause is in an error field, or in the condition that failed.
            told = (each.message for each in _of_conditions(conditions, False) if each.state in ("failed", "error"))
            message = error or sign.message or next(filter(None, told), note) or f"{NO_MESSAGE} {sign.reason}."
            return sign._replace(state="partial" if ended and state == "error" else state, message=message)
    if canceled := signs.get("canceled"):
        return canceled
    if error and not (ended or "ready" in signs):
        return Verdict("error", "Error", error)
    doubt = error or next(_disagreements(status, conditions, ended=bool(ended)), "")
    if ended:
        against = signs.get("running") or signs.get("waiting") or signs.get("paused")
        if doubt or against:
            return Verdict("unknown", ended.reason, f"It says {ended.reason}, but also: {doubt or _said(against)}")
        return ended
    if (ready := signs.get("ready")) and doubt:
        return Verdict("unknown", ready.reason, f"It says {ready.reason}, but also: {doubt}")
    running, is_ready = signs.get("running"), any(c.type == "Ready" and c.status == "True" for c in conditions)
    if ready and running and is_ready and running.reason.lower() in ("running", "active") and "waiting" not in signs:
        return ready
    if not signs and (step := next(filter(_waits, conditions), None)):
        return step.says("waiting")
    order: tuple[State, ...] = ("paused", "running", "waiting", "ready", "unknown")
    found = next((signs[state] for state in order if state in signs), Verdict("unknown", "Unknown"))
    return found._replace(message=found.message or (signs["waiting"].message if "waiting" in signs else "") or note)


def _is_blocked(condition: StatedCondition) -> bool:
    """One step's condition, such as `CredentialsAvailable`, is False for a reason that will not pass by itself."""
    reason, bad = words_of(condition.reason), known.FAILED | known.TROUBLED | known.OBSTACLE
    is_good = bad.isdisjoint(words_of(condition.type))
    return condition.status == "False" and is_good and reason[:1] != ("no",) and _is_obstacle(reason)


def _waits(condition: StatedCondition) -> bool:
    return condition.status != "True" and not known.WAITING.isdisjoint(words_of(condition.reason))


def _said(verdict: Verdict | None) -> str:
    return ": ".join(filter(None, [verdict.reason, verdict.message])) if verdict else ""


def state_of_word(text: str) -> State:
    """What a phase or state word means."""
    words = set(words_of(text))
    if not known.NEGATION.isdisjoint(words):
        return "waiting" if words & (known.READY | known.RUNNING) else "unknown"
    if words & (known.FAILED | known.TROUBLED | {"warnings"}) and words & known.SUCCEEDED:
        return "unknown" if "warnings" in words else "partial"
    if words & known.FAILED:
        if words & (known.WAITING | {"retrying", "retry", "finalizing"}):
            return "error"
        return "partial" if words & {"partial", "partially"} else "failed"
    if words & known.SUCCEEDED and words & {"partial", "partially"}:
        return "partial"
    meanings: list[tuple[frozenset[str], State]] = [
        (known.TROUBLED, "error"),
        (known.CANCELED, "canceled"),
        (known.PAUSED, "paused"),
        (known.WAITING, "waiting"),
        (known.RUNNING, "running"),
    ]
    if state := next((state for vocabulary, state in meanings if words & vocabulary), None):
        return state
    if any(word.endswith("ing") for word in words):
        return "running"
    # `SnapshotCompleted` may be one step of many.
    if words and words <= known.SUCCEEDED | known.MOVES_DATA | known.RUN_SUFFIXES and words & known.SUCCEEDED:
        return "succeeded" if "snapshot" not in words else "unknown"
    return "ready" if words & known.READY else "unknown"


def _of_phase(status: Json) -> Iterator[Verdict]:
    if phase := phase_field(status).text:
        yield Verdict(state_of_word(phase), phase)


def _of_conditions(conditions: list[StatedCondition], is_run: bool) -> Iterator[Verdict]:
    for each in conditions:
        if state := _state_of_condition(each, is_run):
            yield each.says(state)


def _state_of_condition(condition: StatedCondition, is_run: bool) -> State | None:
    type_, reason = words_of(condition.type), words_of(condition.reason)
    if not type_:
        return None
    holds, bad = condition.status == "True", known.FAILED | known.TROUBLED
    if type_[0] not in known.NEGATION and (type_[-1] in bad or type_[0] in bad):
        return ("failed" if condition.type in ("Failed", "Failure") else "error") if holds else None
    fails = not known.FAILED.isdisjoint(reason) and known.NEGATION.isdisjoint(reason)
    if holds:
        if fails and (condition.type in _ENDINGS or reason == ("failed",)):
            return "failed"
        if not known.CANCELED.isdisjoint((*type_, *reason)):
            return "canceled"
        if condition.type in _ENDINGS:
            return "succeeded"
        if type_ in _UNDER_WAY:
            # A Deployment, and whatever imitates it, stays Progressing once it has rolled out.
            over = not (known.SUCCEEDED | known.READY).isdisjoint(reason)
            return None if over else "running" if is_run or type_ == ("running",) else "waiting"
        if type_ in (("paused",), ("suspended",)):
            return "paused"
        return "ready" if condition.type in _READINESS else None
    if condition.status == "False" and condition.type in _ENDINGS and not known.CANCELED.isdisjoint(reason):
        return "canceled"
    if fails and condition.status == "False" and condition.type in _ENDINGS:
        return "failed"
    is_summary = condition.type in _READINESS | _ENDINGS
    if fails or not known.TROUBLED.isdisjoint(reason):
        return "error" if is_summary or condition.status == "False" else None
    if is_summary and (_is_obstacle(reason) or known.ERROR_IN_TEXT.search(condition.message)):
        return "error"
    if condition.type in _READINESS and known.SUCCEEDED.isdisjoint(reason):
        return "paused" if not known.PAUSED.isdisjoint(reason) else "waiting"
    return "running" if is_summary and not known.RUNNING.isdisjoint(reason) else None


def _is_obstacle(reason: tuple[str, ...]) -> bool:
    return not known.OBSTACLE.isdisjoint(reason) or reason[-2:] == ("not", "found") or reason[:1] == ("no",)


def _of_fields(status: Json) -> Iterator[Verdict]:
    ended = state_of_word(phase_field(status).text) == "succeeded"
    if status.get("failed") is True:
        yield Verdict("failed", "Failed")
    for key in _OUTCOME_KEYS:
        if status.get(key) is False and ended:
            yield Verdict("failed", "Failed", f"It has ended, and status.{key} is false.")
    for key in ("readyToUse", "ready"):
        if isinstance(ready := status.get(key), bool):
            yield Verdict("ready", "Ready") if ready else Verdict("waiting", "NotReady")


def _disagreements(status: Json, conditions: list[StatedCondition], *, ended: bool) -> Iterator[str]:
    """What keeps a word of success from being believed, and is too vague to be a failure."""
    for path, words, value in fields_in(status):
        # A plain `failed` counts attempts, which a later one may have made good.
        counts_errors = (
            "errors" in words or words == ("consecutive", "failures") or (len(words) > 1 and "failed" in words)
        )
        if type(value) is int and (counts_errors if value > 0 else set(words) in _AMOUNTS_RESTORED):
            yield f"status.{'.'.join(path)} is {value}"
    for key, value in status.items():
        # A list may be a history, in which a failure has been made good since.
        is_history = key == "conditions" or not _HISTORIES.isdisjoint(words_of(key))
        is_history |= ended and key.startswith("last")
        for part in () if is_history else value if isinstance(value, list) else [value]:
            word = phase_field(part).text if isinstance(part, dict) else part if key.endswith(_LAST_STATES) else ""
            if isinstance(word, str) and state_of_word(word) in ("failed", "partial"):
                yield f"status.{key} has {word}{f': {why}' if (why := error_field(_mapping(part)).text) else ''}"
    if isinstance(message := status.get("message"), str) and known.ERROR_IN_TEXT.search(message):
        yield message
    yield from (
        _said(each.says("unknown")) for each in conditions if each.type in _ENDINGS and each.reason == "Skipped"
    )


def _message(status: Json) -> str:
    keys = ("message", "reason", "lastError", "comments")
    texts = [*map(status.get, keys), *_mapping(status.get("messages")).values()]
    texts += [each.message for each in conditions_in(status) if each.status == "False"]
    return next((text for text in texts if isinstance(text, str) and text), "")


def last_change(status: Json) -> str:
    """The newest time in a status, or ''."""
    times = [*(field.text for _, field in times_in(status)), *(each.since for each in conditions_in(status))]
    return max(times, key=lambda text: parse_time(text) or 0, default="")


def conditions_in(status: Json) -> Iterator[StatedCondition]:
    listed = status.get("conditions")
    for each in listed if isinstance(listed, list) else ():
        if isinstance(each, dict) and not str(each.get("type")).startswith("eventwatch/"):
            keys = ("type", "status", "reason", "message", "lastTransitionTime")
            yield StatedCondition(*(str(each.get(key, "")) for key in keys))


def _is_suspended(obj: Json) -> bool:
    spec = _mapping(obj.get("spec"))
    return any(spec.get(key) is True for key in ("suspend", "suspended", "paused"))


def _is_outdated(meta: Json, status: Json) -> bool:
    wanted, conditions = meta.get("generation"), status.get("conditions")
    # Each condition may have one of its own, and only those that have changed are written anew.
    places = [status, *map(_mapping, conditions if isinstance(conditions, list) else ())]
    observed = max((n for each in places if isinstance(n := each.get("observedGeneration"), int)), default=None)
    return isinstance(wanted, int) and isinstance(observed, int) and observed < wanted


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
