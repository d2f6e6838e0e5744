"""What a run of the daemon's lines says of each owner: its phases, and when each finding began and ended."""

from dataclasses import dataclass, field

from eventwatch.model.evidence import Finding
from eventwatch.model.objects import Json
from eventwatch.model.text import clean
from eventwatch.model.times import parse_time
from eventwatch.timeline.model import Mark, OwnerName, Span
from eventwatch.timeline.timestamps import label


def finding_line(line: Json, finding: Finding) -> Json:
    """With what a finding knows and its line does not say."""
    evidence = finding.evidence
    return line | {"since": evidence.since or evidence.observed}


def mark_of(line: Json) -> Mark:
    first = parse_time(str(line.get("eventFirstTimestamp", "")))
    path = "/".join(str(line[key]) for key in ("objectNamespace", "objectName") if line.get(key))
    claim = "claim" in line and f"{line.get('dataNamespace')}/{line['claim']}"
    names = (line.get("part"), claim, *map(line.get, ("vm", "claim", "ownerName", "objectName", "parentName")))
    since = line.get("since")
    return Mark(
        str(line["findingId"]),
        label(line.get("eventReason", "")),
        clean(str(line.get("eventMessage", ""))),
        label(f"{line.get('objectKind', '')} {path}"),
        "failed" if line.get("findingState") == "failed" else "open",
        str(line.get("causeId", "")),
        line.get("rootCause") not in (False, "false"),
        min(filter(None, [first, since if isinstance(since, int | float) else None]), default=None),
        line["ts"] / 1000,
        names=tuple(label(name) for name in names if name),
    )


@dataclass
class OwnerHistory:
    name: OwnerName
    logger: str
    """It holds a piece of the uid, and so tells an owner from a namesake."""
    first: float
    last: float
    parent: tuple[str, str] | None = None
    """Its kind and name."""
    phases: list[Span] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    has_progress_lines: bool = False
    replaced_namesake: bool = False
    _standing: dict[str, Mark] = field(default_factory=dict)

    def add(self, line: Json) -> None:
        time = line["ts"] / 1000
        self.has_progress_lines |= "findingId" not in line
        if line.get("parentName"):
            self.parent = label(line.get("parentKind", "")), label(line["parentName"])
        if line.get("phase"):
            self._add_phase(label(line["phase"]), time, line.get("waitingSeconds") or 0)
        if "findingId" in line:
            self._add_finding(line, time)
        self.last = time

    def _add_phase(self, name: str, time: float, waited: float) -> None:
        last = self.phases[-1] if self.phases else None
        if last and last.name == name:
            self.phases[-1] = last._replace(end=time)
            return
        # A profile may date a phase by something earlier than the line that showed the one before.
        start = max(time - waited, last.end if last else 0)
        if last and self.has_progress_lines:
            self.phases[-1] = last._replace(end=start)
        self.phases.append(Span(name, start, time))

    def _add_finding(self, line: Json, time: float) -> None:
        new, state = mark_of(line), line.get("findingState")
        if not (mark := self._standing.get(new.id)):
            mark = self._standing[new.id] = new
            # Its first line is not among these, so that time is not known.
            mark.reported = None if state == "resolved" else time
            if any(each.id == new.id for each in self.marks):
                mark.since = None  # That would be of its first occurrence.
            self.marks.append(mark)
        if state == "resolved":
            mark.state, mark.ended, mark.resolution = "resolved", time, label(line.get("resolution", ""))
            del self._standing[new.id]
        else:
            mark.message, mark.state, mark.root_cause = new.message, new.state, new.root_cause
            mark.ended = (mark.ended or time) if state == "failed" else None


class History:
    def __init__(self) -> None:
        self.owners: dict[OwnerName, OwnerHistory] = {}
        self.blind: list[Json] = []
        """The lines in which the daemon said that it could not see something."""
        self.first: float | None = None
        self.last = 0.0

    def add(self, line: Json) -> None:
        """Lines come in the order of their `ts`."""
        self.last = line["ts"] / 1000
        self.first = self.first or self.last
        if not line.get("ownerName"):
            self.blind += [line] if line.get("evidenceType") == "blind" else []
            return
        name = OwnerName(*(label(line.get(key, "")) for key in ("ownerKind", "ownerNamespace", "ownerName")))
        logger, known = str(line.get("logger", "")), self.owners.get(name)
        if not known or known.logger != logger:
            self.owners[name] = OwnerHistory(name, logger, self.last, self.last, replaced_namesake=bool(known))
        self.owners[name].add(line)

    def children(self, name: OwnerName) -> list[OwnerHistory]:
        return [each for each in self.below(name) if each.parent == (name.kind, name.name)]

    def below(self, name: OwnerName) -> list[OwnerHistory]:
        """The owners that work for that one, each followed by those that work for it in turn."""
        children: dict[tuple[str, str], list[OwnerHistory]] = {}
        for each in self.owners.values():
            if each.parent and each.name.namespace == name.namespace and each.name != name:
                children.setdefault(each.parent, []).append(each)
        found, todo = [], children.pop((name.kind, name.name), [])[::-1]
        while todo:
            found.append(each := todo.pop())
            todo += children.pop((each.name.kind, each.name.name), [])[::-1]
        return found
