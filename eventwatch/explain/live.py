"""Keeps the answers to some questions current on live clusters, for `explain --watch` and `wait`."""

import math

from eventwatch.cluster import clock
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.loop import MonitorLoop
from eventwatch.diagnosis.monitor import MonitoredOwner, Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import owners
from eventwatch.explain.above import above_all
from eventwatch.explain.answer import Question, Survey, fill
from eventwatch.explain.pace import Paces
from eventwatch.explain.survey import Subject
from eventwatch.model.objects import LOCAL, Obj
from eventwatch.model.view import Query, Unknown, View, Waker
from eventwatch.store.view import TrackingView


class LiveAnswer(MonitorLoop):
    def __init__(self, clusters: Clusters, settings: Settings) -> None:
        super().__init__(clusters, settings, release_watches_on_failure=False)
        self._paces = Paces()

    def view(self, wake: Waker) -> TrackingView:
        def wake_both() -> None:
            wake()
            self.wakeup.set()

        return TrackingView(self.clusters, wake_both)

    def step(self, at_most: float = math.inf) -> list[Update]:
        """Raises the error of a task that has crashed, so that no program goes on looking healthy."""
        if self.clusters.crashed.done():
            raise self.clusters.crashed.result()
        updates, now = super().step(at_most), clock.now()
        for diagnosis in (update.diagnosis for update in updates if update.diagnosis):
            self._paces.note(diagnosis, now)
        return updates

    @property
    def loading(self) -> bool:
        owners = self.monitor.owners.values()
        return self.clusters.local.loading or any(owner.diagnosis and owner.diagnosis.loading for owner in owners)

    def survey(
        self,
        question: Question,
        subject: Subject,
        shown: list[MonitoredOwner],
        *,
        at_once: bool,
        above: frozenset[str] = frozenset(),
    ) -> Survey:
        """`at_once`: name what cannot be read now, and not only what has been unreadable for a while."""
        result = Survey(subject.namespaces, list(self.monitor.settings.catalog.by_kind), clock.now(), above=above)
        unseen = [finding.evidence.message for finding in blindness(self.clusters, at_once=at_once)]
        fill(result, self.monitor, question, shown, unseen)
        result.set_paces(self._paces)
        return result


class OwnerSelection:
    """The owners that a question means. That changes as operations come and go, and as a plan gets a new run."""

    def __init__(self, answer: LiveAnswer, question: Question, subject: Subject) -> None:
        self.owners: list[MonitoredOwner] = []
        self.above: frozenset[str] = frozenset()
        """The uids of those that await the object that was named."""
        self.lost_subject = False
        """An object that was named has been deleted. Another may have its name by now."""
        self._named = list(subject.named)
        self._answer = answer
        self._monitor = answer.monitor
        self._question = question
        self._subject = subject
        self._stale = True
        self._started = False
        self._view = answer.view(self._wake)

    @property
    def unanswered(self) -> bool:
        return self._view.unanswered

    @property
    def loading(self) -> bool:
        return self._answer.loading or (self.unanswered and not blindness(self._answer.clusters, at_once=True))

    def _wake(self) -> None:
        self._stale = True

    def refresh(self) -> None:
        if not self._stale:
            return
        monitor, subject = self._monitor, self._subject
        self._stale = False
        with self._view as view:
            if self._question.name:
                self._named = [self._current(obj, view) for obj in self._named]
                found = [owner for obj in self._named for owner in owners.meant_by(obj, view, monitor.settings)]
                above = above_all(self._named, view, monitor.settings, clock.now()) if self._question.upward else []
                self.above = frozenset(owner.obj.metadata.uid for owner in above)
                found += above
            else:
                found = owners.listed(
                    view, subject.kinds, subject.namespaces, monitor.settings, self._question.selector
                )
                found += self._question.outside(view, subject.kinds, subject.namespaces, monitor.settings)
        if self._question.name:
            known = {owner.obj.metadata.uid: owner for owner in self.owners}
            self.owners = [known.get(each.obj.metadata.uid) or monitor.follow(*each) for each in found] or self.owners
        else:
            self._relist(found)

    def _current(self, obj: Obj, view: View) -> Obj:
        """What has that object's name now, or else the object as it was last seen."""
        found = view.find(Query(LOCAL, obj.type, obj.metadata.namespace, obj.metadata.name))
        if isinstance(found, Unknown):
            return obj
        self.lost_subject |= all(each.metadata.uid != obj.metadata.uid for each in found)
        return found[0] if found else obj

    def _relist(self, found: list[owners.Owner]) -> None:
        monitor, present = self._monitor, {each.obj.metadata.uid for each in found}
        for owner in self.owners:
            if owner.obj.metadata.uid not in present and not self.unanswered:
                monitor.put(owner.obj, deleted=True)
        # An owner that cannot be listed just now has not gone.
        self.owners = [o for o in self.owners if o.obj.metadata.uid not in present and self.unanswered]
        for obj, _ in found:
            known = monitor.owners.get(obj.metadata.uid)
            is_current = known and known.listed and known.obj is obj
            self.owners += filter(None, [known if is_current else monitor.put(obj, at_start=not self._started)])
        self._started = self._started or not self.loading
