"""What the profile itself has to say: its findings, the objects that must exist, and those that are planned."""

from collections.abc import Iterator

import msgspec

from eventwatch.diagnosis.gather import Lead, leads
from eventwatch.diagnosis.inquiry import Inquiry
from eventwatch.kinds.registry import from_plain, health_of, rules_of
from eventwatch.kinds.rules import missing, named, slot_of
from eventwatch.model.evidence import Evidence, Place
from eventwatch.model.objects import LOCAL, Json, Obj, Ref
from eventwatch.model.view import Query, Reader
from eventwatch.profiles.compiler import patience
from eventwatch.profiles.expressions import ExpressionError
from eventwatch.profiles.schema import Plan, Rule


def from_profile(inquiry: Inquiry, *, idle: bool) -> list[Lead]:
    checking = not idle or inquiry.settings.check_idle
    found: list[Lead] = []
    for index, rule in enumerate(inquiry.spec.findings):
        if rule.idle == idle or (checking and rule.type == "check" and not rule.idle):
            with inquiry.source(key := ("rule", index)):
                found += list(_of_rule(inquiry, rule, key, muted=idle and not rule.idle))
    if checking:
        found += [lead._replace(quiet=lead.quiet or idle) for lead in (*_of_missing(inquiry), *_of_plans(inquiry))]
    return found


def _of_rule(inquiry: Inquiry, rule: Rule, key: tuple[str, int], *, muted: bool) -> Iterator[Lead]:
    scope = inquiry.scope
    for each in scope.items(rule.for_each) if rule.for_each != "" else [None]:
        given = {"each": each}
        if not scope.test(rule.when, given) or ((end := scope.time(rule.until, given)) and inquiry.reached(end)):
            continue
        reason, since = scope.text(rule.reason, given) or "Unknown", scope.time(rule.since, given)
        evidence = Evidence(
            rule.type,
            reason,
            scope.text(rule.message, given) or reason,
            rule.twin,
            patience(rule.patience),
            since,
            since,
            attempt=rule.attempt,
            slot=scope.text(rule.slot, given),
            hopeless=rule.hopeless,
        )
        place = _about(inquiry, rule, given)
        if not (rule.about and rule.about.unless_owner and _is_owner(inquiry, place.ref)):
            yield from leads(place, key, [evidence], quiet=muted or scope.test(rule.quiet))


def _is_owner(inquiry: Inquiry, ref: Ref) -> bool:
    query = Query(ref.cluster, ref.kind, ref.namespace, ref.name)
    return ref.cluster.local and any(map(inquiry.settings.profile_for, inquiry.lookups.reader(LOCAL).find(query)))


def _about(inquiry: Inquiry, rule: Rule, given: Json) -> Place:
    about = rule.about
    if not about or not (name := inquiry.scope.text(about.name, given)):
        return inquiry.place
    kind = inquiry.profile.kind_of(about.kind, about.api_version)
    namespace = inquiry.lookups.namespace(about.namespace, given).strip("*") if rules_of(kind).namespaced else ""
    ref = Ref(inquiry.lookups.cluster(about.cluster), kind, namespace, name)
    return Place(ref, "", about.what or about.kind, about.cluster, slot_of(ref), depth=1)


def _of_missing(inquiry: Inquiry) -> Iterator[Lead]:
    for name, lookup in inquiry.spec.objects.items():
        if lookup.missing:
            with inquiry.source(key := ("missing", name)):
                for query in inquiry.lookups.find(name).queries:
                    if not inquiry.lookups.reader(query.cluster).find(query):
                        ref = Ref(query.cluster, query.kind, query.namespace, query.name)
                        evidence = missing(ref, f"{ref} does not exist. {inquiry.scope.text(lookup.missing)}")
                        yield from leads(inquiry.place, key, [evidence])


def _of_plans(inquiry: Inquiry) -> Iterator[Lead]:
    """The kinds' own checks, run on objects that the operator has yet to create."""
    planned: list[Obj] = []
    for index, plan in enumerate(inquiry.spec.plans):
        with inquiry.source(key := ("plan", index)):
            if not inquiry.scope.test(plan.when):
                continue
            obj = _planned(inquiry, plan, index)
            reader = Reader(inquiry.view, LOCAL, planned.copy())
            planned.append(obj)
            rules = rules_of(obj.type)
            found = [evidence for source in rules.sources for evidence in source(obj, reader)]
            for need in rules.needs(obj, health_of(obj)):
                if need.remedy and not reader.find(Query(LOCAL, need.kind, need.namespace, need.name)):
                    ref = Ref(LOCAL, need.kind, need.namespace, need.name)
                    found.append(missing(ref, f"{named(obj)} needs {ref}, which does not exist. {need.remedy}"))
            if found:
                yield from leads(inquiry.place, key, found, quiet=inquiry.scope.test(plan.quiet))


def _planned(inquiry: Inquiry, plan: Plan, index: int) -> Obj:
    kind = inquiry.profile.kind_of(plan.kind)
    metadata = {"name": inquiry.scope.text(plan.name), "namespace": inquiry.owner.metadata.namespace}
    manifest = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    try:
        return from_plain(manifest | {"spec": inquiry.scope.value(plan.spec)})
    except msgspec.ValidationError as error:
        raise ExpressionError(f"plans[{index}].spec: {error}") from None
