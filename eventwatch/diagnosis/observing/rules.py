"""What the profile itself has to say: its findings, the objects that must exist, and those that are planned."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from eventwatch.diagnosis.observation import PlacedEvidence
from eventwatch.diagnosis.observing.reading import Reading, placed
from eventwatch.diagnosis.observing.tree import tags_of
from eventwatch.kinds.registry import from_plain, health_of, held_by_finalizer, rules_of
from eventwatch.kinds.rules import missing, named
from eventwatch.model.evidence import (
    Evidence,
    FailedAttempt,
    Fault,
    Misconfiguration,
    Place,
    Rank,
    Stall,
    Wait,
    key_of,
    recast,
)
from eventwatch.model.objects import LOCAL, Json, Obj, Ref
from eventwatch.model.view import Query, Reader
from eventwatch.profiles.compiler import patience
from eventwatch.profiles.expressions import ExpressionError
from eventwatch.profiles.schema import About, Plan, Rule


def from_profile(reading: Reading) -> list[PlacedEvidence]:
    idle = reading.result.state == "idle"
    settings = reading.settings
    checking = not idle or (settings.check_idle and (settings.check_finished or reading.spec.recurring))
    found: list[PlacedEvidence] = []
    for index, rule in enumerate(reading.spec.findings):
        if rule.idle == idle or (checking and rule.type == "check" and not rule.idle):
            with reading.source(key := ("rule", index)):
                found += list(_of_rule(reading, rule, key, muted=idle and not rule.idle))
    if checking:
        checks = (*_of_missing(reading), *_of_plans(reading))
        found += [check._replace(quiet=True) if idle else check for check in checks]
    # A claim that a profile selects is an operation only until it is filled.
    if idle and reading.owner.metadata.deletion_timestamp and reading.spec.select is True:
        with reading.source("deletion"):
            held = held_by_finalizer(reading.owner, reading.lookups.reader(LOCAL))
            found += placed(reading.place, "deletion", (replace(each, wait=Wait.STALL) for each in held))
    return found


def _of_rule(reading: Reading, rule: Rule, key: tuple[str, int], *, muted: bool) -> Iterator[PlacedEvidence]:
    variables = reading.variables
    # A rule that has lapsed as a whole needs none of its look-ups.
    as_a_whole = rule.for_each != "" and rule.until and "each" not in reading.profile.language.names(rule.until)
    if as_a_whole and (until := variables.time(rule.until)) and until <= reading.result.request.now:
        return
    for each in variables.items(rule.for_each) if rule.for_each != "" else [None]:
        given = {"each": each}
        if not variables.test(rule.when, given):
            continue
        if until := variables.time(rule.until, given):
            reading.result.valid_until.append(until)
            if until <= reading.result.request.now:
                continue
        place = place_of(reading, rule.about, rule.tags, given)
        part, follows = variables.text(rule.part, given), variables.text(rule.follows, given)
        place = replace(place, part=part, follows=follows, skipped=variables.test(rule.bypassed))
        if not (rule.about and rule.about.unless_owner and _is_owner(reading, place.ref)):
            evidence = _evidence(reading, rule, place, given)
            yield from placed(place, key, [evidence], quiet=muted or variables.test(rule.quiet))


def _evidence(reading: Reading, rule: Rule, place: Place, given: Json) -> Evidence:
    variables = reading.variables
    reason, since = variables.text(rule.reason, given) or "Unknown", variables.time(rule.since, given)
    summary = variables.test(rule.summary, given)
    rank = Rank.SUMMARY if summary else Rank.TOOL if rule.type == "log" else Rank.STEP if place.depth else Rank.OPERATOR
    fault = Fault(
        reason,
        variables.text(rule.message, given) or reason,
        patience(rule.patience),
        since,
        since,
        rule.type,
        {"check": Rank.CHECK, "stall": Rank.WAITING}.get(rule.type, rank),
        equivalent_reason=rule.twin,
        dedup_key=variables.text(rule.slot, given),
        shared=place.dedup_key if rule.about and rule.about.shared else "",
        pointer=summary,
    )
    if rule.type == "stall":
        return recast(fault, Stall)
    if rule.attempt:
        return recast(fault, FailedAttempt)
    return recast(fault, Misconfiguration, hopeless=rule.hopeless) if rule.type == "check" else fault


def _is_owner(reading: Reading, ref: Ref) -> bool:
    query = Query(ref.cluster, ref.kind, ref.namespace, ref.name)
    return ref.cluster.local and any(map(reading.settings.profile_for, reading.lookups.reader(LOCAL).find(query)))


def place_of(reading: Reading, about: About | None, tags: Mapping[str, str], given: Json) -> Place:
    details = tuple(tags_of(reading, tags, given).items())
    if not about or not (name := reading.variables.text(about.name, given)):
        return replace(reading.place, details=details)
    kind = reading.profile.kind_of(about.kind, about.api_version)
    namespace = reading.lookups.namespace(about.namespace, given).strip("*") if rules_of(kind).namespaced else ""
    ref = Ref(reading.lookups.cluster(about.cluster), kind, namespace, name)
    return Place(ref, "", about.what or about.kind, about.cluster, key_of(ref), depth=1, details=details)


def _of_missing(reading: Reading) -> Iterator[PlacedEvidence]:
    for name, lookup in reading.spec.objects.items():
        if lookup.missing:
            with reading.source(key := ("missing", name)):
                for query in reading.lookups.find(name).queries:
                    if not reading.lookups.reader(query.cluster).find(query):
                        ref = Ref(query.cluster, query.kind, query.namespace, query.name)
                        evidence = missing(ref, f"{ref} does not exist. {reading.variables.text(lookup.missing)}")
                        yield from placed(reading.place, key, [evidence])


def _of_plans(reading: Reading) -> Iterator[PlacedEvidence]:
    """The kinds' own checks, run on objects that the operator has yet to create."""
    planned: list[Obj] = []
    for index, plan in enumerate(reading.spec.plans):
        with reading.source(key := ("plan", index)):
            if not reading.variables.test(plan.when):
                continue
            obj = _planned(reading, plan, index)
            reader = Reader(reading.view, LOCAL, planned.copy())
            planned.append(obj)
            rules = rules_of(obj.type)
            found = [evidence for source in rules.sources for evidence in source(obj, reader)]
            for need in rules.needs(obj, health_of(obj)):
                if need.remedy and not reader.find(Query(LOCAL, need.kind, need.namespace, need.name)):
                    ref = Ref(LOCAL, need.kind, need.namespace, need.name)
                    found.append(missing(ref, f"{named(obj)} needs {ref}, which does not exist. {need.remedy}"))
            if found:
                yield from placed(reading.place, key, found, quiet=reading.variables.test(plan.quiet))


def _planned(reading: Reading, plan: Plan, index: int) -> Obj:
    kind = reading.profile.kind_of(plan.kind)
    metadata = {"name": reading.variables.text(plan.name), "namespace": reading.owner.metadata.namespace}
    manifest = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    try:
        return from_plain(manifest | {"spec": reading.variables.value(plan.spec)})
    except msgspec.ValidationError as error:
        raise ExpressionError(f"plans[{index}].spec: {error}") from None
