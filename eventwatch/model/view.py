"""How the pure core looks at clusters. Whoever implements the View also learns what was asked."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple, Protocol, Self, TypeVar, cast

from eventwatch.model.events import EventSummary
from eventwatch.model.logs import FollowQuery, LogSummary
from eventwatch.model.objects import Cluster, Json, Kind, Obj, Ref

ObjT = TypeVar("ObjT", bound=Obj)
Waker = Callable[[], None]
Clock = Callable[[], float]


class Unknown(Enum):
    """No answer. A missing object is an answer: an empty one."""

    LOADING = "loading"
    UNREADABLE = "unreadable"


class NotKnown(Exception):
    def __init__(self, why: Unknown, cluster: Cluster | None = None) -> None:
        self.why = why
        self.cluster = cluster


class Query(NamedTuple):
    cluster: Cluster
    kind: Kind
    namespace: str
    """Empty for every namespace, and for cluster-scoped kinds."""
    name: str = ""
    link: str = ""
    labels: tuple[tuple[str, str | None], ...] = ()
    """A value of None asks only that the label exists."""
    optional: bool = False
    """The answer only adds detail, so a missing right to it is not reported as blindness."""
    fields: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Dotted paths, each with the values that it may have: (("status.phase", ("New", "InProgress")),)."""

    def matches(self, obj: Obj) -> bool:
        meta = obj.metadata
        return (
            self.namespace in ("", meta.namespace)
            and self.name in ("", meta.name)
            and (not self.labels or all(k in meta.labels and v in (None, meta.labels[k]) for k, v in self.labels))
            and (not self.link or self.link in obj.links())
            and (not self.fields or all(obj.text_at(path) in values for path, values in self.fields))
        )


class LogReader(Protocol):
    """Picks the little that is kept of a log."""

    def __hash__(self) -> int: ...

    def __call__(self, text: str) -> Sequence[Json]: ...


class LogQuery(NamedTuple):
    pod: Ref
    container: str
    reader: LogReader
    revision: str
    """A log is read once for each value of this."""
    previous: bool = False
    since: float | None = None
    """Read from this time on, in place of the last lines."""
    optional: bool = False
    """As for a Query."""


class View(Protocol):
    def find(self, query: Query) -> Sequence[Obj] | Unknown:
        """The matching objects, by namespace and name."""

    def gone(self, query: Query) -> Sequence[Obj]:
        """The last state of the matching objects that were deleted within the last minute."""

    def events(self, ref: Ref, uid: str) -> Sequence[EventSummary] | Unknown: ...

    def await_repeat(self, ref: Ref, uid: str, reason: str) -> None:
        """This reason was dismissed for its age, so even a repeat of the same message is news."""

    def log(self, query: LogQuery) -> Sequence[Json] | Unknown:
        """Empty if the container has no log to give."""

    def follow(self, query: FollowQuery) -> LogSummary | Unknown:
        """What the containers have logged about an operation so far. A new error wakes the asker."""


class WatchedView(View, Protocol):
    """One owner's View. It records what is asked inside `with`, and wakes the owner when any of that changes."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def release(self) -> None:
        """Lets go of all that was asked."""


class Source(Protocol):
    """Live clusters, a recording or a dump."""

    def view(self, wake: Waker) -> WatchedView: ...


class Reader:
    """One cluster, for code that wants objects or else an exception."""

    __slots__ = ("cluster", "planned", "view")

    def __init__(self, view: View, cluster: Cluster, planned: Sequence[Obj] = ()) -> None:
        self.view = view
        self.cluster = cluster
        self.planned = planned

    def find(self, query: Query) -> Sequence[Obj]:
        answer = self.view.find(query)
        if isinstance(answer, Unknown):
            raise NotKnown(answer, self.cluster)
        return answer or [obj for obj in self.planned if obj.type == query.kind and query.matches(obj)]

    def all(self, type_: type[ObjT], kind: Kind, namespace: str = "", link: str = "") -> Sequence[ObjT]:
        return cast("Sequence[ObjT]", self.find(Query(self.cluster, kind, namespace, link=link)))

    def get(self, type_: type[ObjT], kind: Kind, namespace: str, name: str | None) -> ObjT | None:
        found = self.find(Query(self.cluster, kind, namespace, name)) if name else ()
        return cast("ObjT", found[0]) if found else None
