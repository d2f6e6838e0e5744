"""Makes the timeline of one operation from whatever it is given. `build` is all that a program needs to call."""

from collections.abc import Sequence

from eventwatch.diagnosis.runs import plan_kinds
from eventwatch.diagnosis.settings import Settings
from eventwatch.dump.names import KindNames
from eventwatch.explain.answer import Question
from eventwatch.explain.files import Files, read
from eventwatch.explain.kinds_in_files import may_matter
from eventwatch.explain.offline import survey_files
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.text import listing
from eventwatch.model.times import format_time
from eventwatch.timeline import assemble, snapshot
from eventwatch.timeline.exports import read_lines
from eventwatch.timeline.history import History
from eventwatch.timeline.model import OwnerName, Timeline
from eventwatch.timeline.recorded import Playback

_ONLY_NOW = (
    "The objects show only the findings that stand now, and only the phases that their operator dates. "
    "For the others, add the daemon's lines with --lines."
)
_ONLY_LINES = (
    "Lines do not say that an operation has succeeded, nor name the parts that had no line. "
    "For those, add the objects with --from or --context."
)


def build(
    question: Question,
    settings: Settings,
    *,
    live: snapshot.Look | None = None,
    paths: Sequence[str] = (),
    at: float | None = None,
    lines: Sequence[str] = (),
) -> Timeline:
    """From `live`, which `live.look` gives, or the files at `paths`; and from files of `lines`."""
    timeline, played = None, False
    if live:
        timeline = _from_look(live, question, "the cluster")
    elif paths and lines:
        files = read(paths, at, settings.catalog, may_matter(question.kind, settings.catalog))
        timeline = _from_look(
            _look_at(files, question, settings), question, "a recording" if files.recorded else "a dump"
        )
    elif paths:
        timeline, played = _from_files(question, settings, paths, at)
    if lines:
        return assemble.finish(_with_lines(timeline, question, settings, lines, at))
    assert timeline
    timeline.limits += [] if played else [_ONLY_NOW]
    return assemble.finish(timeline)


def _from_look(look: snapshot.Look, question: Question, source: str) -> Timeline:
    survey = look.survey
    if not look.main:
        raise UserError("\n".join(survey.unseen) or f"{question.kind}/{question.name} has had no run, or none is left")
    _only_one({each.diagnosis.operation.owner.namespace for each in survey.explanations}, question)
    timeline = snapshot.from_look(survey, look.main, look.workers)
    timeline.sources.append(source)
    return timeline


def _only_one(namespaces: set[str], question: Question) -> None:
    if len(namespaces) > 1:
        where = listing(sorted(namespaces))
        raise UserError(f"there is a {question.kind}/{question.name} in each of the namespaces {where}: give -n")


def _from_files(
    question: Question, settings: Settings, paths: Sequence[str], at: float | None
) -> tuple[Timeline, bool]:
    """And whether they were a recording."""
    playback = Playback(settings)
    files = read(paths, at, settings.catalog, may_matter(question.kind, settings.catalog), play=playback.play)
    if playback.start is None:
        return _from_look(_look_at(files, question, settings), question, "a dump"), False
    try:
        timeline = _from_look(_look_at(files, question, settings), question, "a recording")
    except UserError:
        if not (name := _named(question, settings, list(playback.last_seen))):
            raise
        timeline = snapshot.of_owner(*playback.last_seen[name])
        timeline.verdict, timeline.sources = "deleted", ["a recording"]
    timeline.part_by_object |= playback.part_by_object.get(timeline.owner, {})
    below = playback.history.children(timeline.owner)
    known = {part.name for part in timeline.parts}
    for owner, diagnosis, when in (playback.last_seen[each.name] for each in below if each.name in playback.last_seen):
        if owner.metadata.name not in known and not timeline.lists_parts:
            timeline.parts.append(snapshot.owner_row(owner, diagnosis, when))
    pods = playback.pod_rows(timeline.owner, timeline.whole.end or timeline.now)
    if not (below or timeline.lists_parts):
        present = {(part.name, part.start) for part in timeline.parts}
        timeline.parts += [pod for pod in pods if (pod.name, pod.start) not in present]
    for part in timeline.parts:
        part.steps = part.steps or playback.steps_of(timeline.owner, part)
    assemble.add_history(timeline, playback.history, looked=not timeline.unseen)
    if (timeline.whole.start or 0) < playback.start - 1:
        for mark in timeline.marks:
            # A daemon that had been running would have reported it earlier.
            mark.reported = None if (mark.reported or 0) < playback.start + 1 else mark.reported
        timeline.limits.append(
            f"The recording begins at {format_time(playback.start)}. Findings that ended before then are not known, "
            "nor phases that the operator does not date."
        )
    return timeline, True


def _look_at(files: Files, question: Question, settings: Settings) -> snapshot.Look:
    survey = survey_files(question, files, settings)
    with files.source.view(lambda: None) as view:
        return snapshot.look_further(survey, question.name, view, settings)


def _with_lines(
    timeline: Timeline | None, question: Question, settings: Settings, paths: Sequence[str], at: float | None
) -> Timeline:
    export, history = read_lines(paths), History()
    for line in export.lines:
        if at is None or line["ts"] / 1000 <= at:
            history.add(line)
    looked = bool(timeline and not timeline.unseen)
    if not timeline:
        timeline = assemble.from_history(history, _in_lines(question, settings, history))
        timeline.limits.append(_ONLY_LINES)
    assemble.add_history(timeline, history, looked=looked)
    timeline.sources.append("the daemon's lines")
    timeline.limits += [*assemble.limits_of_lines(timeline, history), *export.limits]
    return timeline


def _in_lines(question: Question, settings: Settings, history: History) -> OwnerName:
    owners = history.owners.values()
    parents = [OwnerName(each.parent[0], each.name.namespace, each.parent[1]) for each in owners if each.parent]
    if name := _named(question, settings, [*history.owners, *parents]):
        return name
    plans = KindNames(plan_kinds(settings.catalog)).meant_by(question.kind)
    hint = "Lines name a run and not its plan: give the run, or add --from or --context. " if plans else ""
    names = [f"{each.kind.lower()}/{each.name}" for each in history.owners]
    there = listing(sorted(dict.fromkeys(names), key=lambda each: question.name not in each))
    raise UserError(f"the lines say nothing of {question.kind}/{question.name}. {hint}They have: {there or 'no owner'}")


def _named(question: Question, settings: Settings, names: list[OwnerName]) -> OwnerName | None:
    # The daemon may have had profiles that this command has not.
    kinds = KindNames([*settings.catalog.by_kind, *(Kind("", name) for name in {each.kind for each in names})])
    meant = {kind.name for kind in kinds.meant_by(question.kind)}
    found = [each for each in names if each.kind in meant and each.name == question.name]
    if question.namespaces and "" not in question.namespaces:
        found = [each for each in found if each.namespace in question.namespaces]
    _only_one({each.namespace for each in found}, question)
    return found[0] if found else None
