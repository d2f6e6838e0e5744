"""Plays a recording as the daemon would have seen it, and keeps what the end of the recording no longer shows."""

from itertools import pairwise

from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.observation import walk
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.kinds.pod import Pod
from eventwatch.model.objects import Obj
from eventwatch.recording.player import Player
from eventwatch.replay.replay import updates
from eventwatch.report.lines import line_of
from eventwatch.timeline.history import History, finding_line
from eventwatch.timeline.model import OwnerName, Row, Span
from eventwatch.timeline.snapshot import name_of, parts_by_object
from eventwatch.timeline.timestamps import label, pod_row


class Playback:
    def __init__(self, settings: Settings) -> None:
        self.history = History()
        self.start: float | None = None
        """None until a recording has been played."""
        self.last_seen: dict[OwnerName, tuple[Obj, Diagnosis, float]] = {}
        """Each owner as it last was before any deletion, and when that was."""
        self.part_by_object: dict[OwnerName, dict[str, str]] = {}
        self._settings = settings
        self._steps: dict[tuple[OwnerName, str], list[tuple[float, str]]] = {}
        """Of each part that a profile names, when its step was seen to change. No step stands for not under way."""
        self._pods_of: dict[OwnerName, dict[str, None]] = {}
        self._pods: dict[str, tuple[Pod, float | None]] = {}
        """By uid: its newest state, and when it was deleted."""

    def play(self, player: Player, until: float) -> None:
        def changed(_: Obj | None, obj: Obj, deleted: bool) -> None:
            if isinstance(obj, Pod) and obj.metadata.uid in self._pods:
                self._pods[obj.metadata.uid] = obj, player.now if deleted else None

        self.start = player.now
        player.source.local.listeners.append(changed)
        for update in updates(player, self._settings, until):
            self._take(update, player.now)

    def _take(self, update: Update, now: float) -> None:
        for change in update.changes:
            line = line_of(change, now)
            self.history.add(finding_line(line, change.finding) if change.finding else line)
        if not (diagnosis := update.diagnosis):
            return
        name = name_of(diagnosis.operation.owner)
        if diagnosis.state is not OperationState.DELETED:
            self.last_seen[name] = update.owner, diagnosis, now
        elif name in self.last_seen:
            self.last_seen[name] = *self.last_seen[name][:2], now
        if diagnosis.parts:
            self.part_by_object.setdefault(name, {}).update(parts_by_object(diagnosis))
        for part in diagnosis.parts:
            step = part.step if part.state in ("running", "paused") else ""
            changes = self._steps.setdefault((name, label(part.name)), [])
            if not changes or changes[-1][1] != step:
                changes.append((now, step))
        for node in walk(diagnosis.tree):
            if isinstance(node.obj, Pod) and node.place.ref.cluster.local:
                self._pods_of.setdefault(name, {})[node.place.uid] = None
                self._pods.setdefault(node.place.uid, (node.obj, now if node.gone else None))

    def steps_of(self, owner: OwnerName, part: Row) -> list[Span]:
        changes = [*self._steps.get((owner, part.name), ()), (part.end or 0, "")]
        return [Span(label(step), start, max(start, end)) for (start, step), (end, _) in pairwise(changes) if step]

    def pod_rows(self, owner: OwnerName, until: float) -> list[Row]:
        """Of all the pods that it has waited on."""
        rows = []
        for pod, deleted in (self._pods[uid] for uid in self._pods_of.get(owner, ())):
            rows.append(row := pod_row(pod, min(deleted or until, until)))
            if deleted and deleted <= until and not pod.ended:
                row.state, row.step = "unknown", "deleted"
        return rows
