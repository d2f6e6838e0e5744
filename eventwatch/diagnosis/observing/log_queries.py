"""Turns a profile's `logs` into questions for the View, and the answers into a profile's variables."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from eventwatch.kinds.pod import DEFAULT_CONTAINER, Pod
from eventwatch.model.logs import FollowQuery, LogEntry, LogRule, LogSource, LogSummary
from eventwatch.model.objects import LOCAL, Cluster, Json
from eventwatch.model.times import format_time, parse_time
from eventwatch.model.view import LogQuery, LogReader, NotKnown, Unknown, View
from eventwatch.profiles.logs import TextReader, ZapReader

if TYPE_CHECKING:
    from eventwatch.diagnosis.observing.lookups import Lookups

_MOST_PODS = 20
_MOST_REPLICAS = 3
_HOUR = 3600


class OperationLog:
    """One entry of `logs`, for one owner."""

    def __init__(self, name: str, lookups: "Lookups") -> None:
        self.name = name
        self.spec = lookups.profile.spec.logs[name]
        self._lookups = lookups
        self._variables = lookups.variables

    @cached_property
    def applies(self) -> bool:
        return self._variables.test(self.spec.when)

    @cached_property
    def since(self) -> float:
        """A log line carries no uid, and names are reused, so only what came after the start is this owner's."""
        stated = self._variables.time(self.spec.since) or self._variables.time(self._lookups.profile.spec.start)
        return stated or parse_time(self._lookups.owner.metadata.creation_timestamp) or 0

    @cached_property
    def sources(self) -> tuple[LogSource, ...]:
        sources: list[LogSource] = []
        for name in self.spec.pod_lookups:
            try:
                found = self._lookups.find(name)
            except NotKnown as unknown:
                # What has been read from them still holds.
                if unknown.why is Unknown.LOADING or self.spec.format:
                    raise
                continue
            pods = [obj for obj in found.objects if isinstance(obj, Pod)]
            if self.spec.format:
                pods = pods[:_MOST_REPLICAS]
            else:
                pods = sorted(pods, key=lambda pod: pod.metadata.creation_timestamp or "")[-_MOST_PODS:]
            for pod in pods:
                sources += self._runs(LogSource(pod.ref(found.cluster), pod.metadata.uid, self._container(pod)), pod)
        return tuple(dict.fromkeys(sources))

    def _container(self, pod: Pod) -> str:
        given = {"item": pod.plain()} if "${" in self.spec.container else {}
        default = pod.metadata.annotations.get(DEFAULT_CONTAINER) or next((c.name for c in pod.spec.containers), "")
        return self._variables.text(self.spec.container, given) or default

    def _runs(self, source: LogSource, pod: Pod) -> Iterator[LogSource]:
        status = next((each for each in pod.containers if each.name == source.container), None)
        restarts = (status and status.restart_count) or 0
        if status and restarts and (status.started or 0) > self.since:
            yield source._replace(restart=restarts - 1, previous=True, running=False)
        # A container that waits after a crash serves its last run as the current one.
        has_run = status and (not status.state.waiting or status.last_state.terminated)
        if has_run or self.spec.format or (not status and pod.status.phase == "Running"):
            yield source._replace(restart=restarts, running=not status or bool(status.state.running))

    def entries(self) -> list[Json]:
        """The value of the variable."""
        if not self._lookups.settings.read_logs or not self.applies:
            return []
        return self._read_once() if self.spec.format else [self.item(each) for each in self.summary.errors]

    def item(self, entry: LogEntry) -> Json:
        return {
            "message": entry.message,
            "error": entry.error,
            "part": entry.part,
            "source": entry.source.pod.name,
            "since": format_time(entry.first),
            "time": format_time(entry.last),
            "superseded": entry.superseded_at is not None and entry.superseded_at <= self._lookups.now,
        } | dict(entry.fields)

    @cached_property
    def values(self) -> list[tuple[str, ...]]:
        """The sets of values that tie a line to this operation."""
        spec, variables = self.spec, self._variables
        return [
            tuple(variables.text(value, {"each": each}) for value in spec.match.values())
            for each in (variables.items(spec.for_each) if spec.for_each != "" else [None])
        ]

    @cached_property
    def summary(self) -> LogSummary:
        spec = self.spec
        fields = tuple((name, tuple(paths)) for name, paths in spec.fields.items())
        patterns = spec.errors, spec.ignore, spec.superseded_by
        rule = LogRule(tuple(spec.match), tuple(spec.part), *patterns, spec.final, tuple(spec.quote), fields)
        summary = self._follow(f"{self._lookups.owner.metadata.uid}/{self.name}", rule, self.values, self.since)
        self._lookups.valid_until += [entry.superseded_at for entry in summary.errors if entry.superseded_at]
        return summary

    def last_line_about_any(self) -> LogEntry | None:
        """The last line of the controller that should take up this operation, whichever operation it is about."""
        match = self.spec.match
        constant = {key: value for key, value in match.items() if "${" not in value}
        if not constant or constant == match:
            return None
        rule = LogRule(tuple(constant), tuple(self.spec.part), final=True, quote=tuple(sorted(match.keys() - constant)))
        # On the hour, so that the operations that wait together share one question.
        since = self.since // _HOUR * _HOUR - _HOUR
        holder = repr((rule, constant, [source.pod for source in self.sources]))
        return self._follow(holder, rule, [tuple(constant.values())], since).last_line

    def _follow(self, holder: str, rule: LogRule, values: list[tuple[str, ...]], since: float) -> LogSummary:
        lookups, sources = self._lookups, self.sources if values else ()
        cluster = sources[0].pod.cluster if sources else self._cluster_when_gone()
        query = FollowQuery(
            cluster, holder, rule, tuple(dict.fromkeys(values)), sources, since, lookups.settings.logs_optional
        )
        if isinstance(answer := lookups.view.follow(query._replace(has_failed=lookups.last_chance)), Unknown):
            # It names no cluster: a slow log holds back nothing else.
            raise NotKnown(answer)
        return answer

    def _cluster_when_gone(self) -> Cluster:
        lookup = self._lookups.profile.spec.objects.get(self.spec.pod_lookups[0]) if self.spec.pods else None
        return self._lookups.cluster(lookup.cluster) if lookup else LOCAL

    def _read_once(self) -> list[Json]:
        spec, variables, lookups = self.spec, self._variables, self._lookups
        reader: LogReader = TextReader(fall_back=False)
        if spec.format == "zap":
            match = tuple((key, variables.text(value)) for key, value in spec.match.items())
            reader = ZapReader(match, tuple((name, tuple(paths)) for name, paths in spec.fields.items()), self.since)
        # With no revision, nothing says when the log has news: it is read every --patience, and at a failure.
        stated = variables.text(spec.revision) if spec.revision else "failed" if lookups.last_chance else ""
        revision = f"{lookups.owner.metadata.uid}/{stated}"
        if variables.test(spec.repeat) or not (spec.revision or lookups.last_chance):
            period = max(lookups.settings.stall_after if spec.revision else lookups.settings.patience, 10)
            lookups.valid_until.append(self.since + ((lookups.now - self.since) // period + 1) * period)
            revision += f"/{lookups.valid_until[-1]}"
        optional = lookups.settings.logs_optional
        queries = [
            LogQuery(s.pod, s.container, reader, revision, s.previous, self.since, optional) for s in self.sources
        ]
        return read_logs(lookups.view, queries)


def read_logs(view: View, queries: list[LogQuery]) -> list[Json]:
    entries: list[Json] = []
    for answer in [view.log(query) for query in queries]:
        if isinstance(answer, Unknown):
            # It names no cluster: a slow log holds back nothing else.
            raise NotKnown(answer)
        entries += answer
    return entries
