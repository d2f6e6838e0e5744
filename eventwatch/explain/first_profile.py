"""`profile init`: writes down what the conventions make of a kind's objects, for somebody who knows the operator."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from eventwatch.diagnosis.observing.owned import kinds_owned_by
from eventwatch.explain import owners
from eventwatch.explain.kinds import qualified
from eventwatch.kinds.registry import KNOWN
from eventwatch.model import conventions, status_fields
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Custom, Json, Kind
from eventwatch.model.served import group_of
from eventwatch.model.status_fields import Field
from eventwatch.model.text import listing
from eventwatch.model.view import Query, Unknown, View
from eventwatch.model.vocabulary import moves_data
from eventwatch.profiles.catalog import Catalog

_MOST_OBJECTS = 200
_MOST_WORDS = 20
_PLAIN = re.compile(r"\w[\w ./-]{0,62}", re.ASCII)
"""Text from the cluster goes into the profile only if it cannot mean anything to YAML or CEL."""


def only_custom_kind(text: str, kinds: Sequence[Kind], catalog: Catalog) -> Kind:
    choices = [kind for kind in kinds if not catalog.has_profile(kind)]
    if not choices:
        name = catalog.by_kind[kinds[0]][0].name
        raise UserError(f"{qualified(kinds[0])} has a profile; start from that: eventwatch profile show {name}")
    if len(choices) > 1:
        raise UserError(f"{text!r} is ambiguous; name one of: {listing(sorted(map(qualified, choices)), 20)}")
    if choices[0] in KNOWN:
        raise UserError(f"{choices[0].name} needs no profile: name one to explain, or give run --follow {text}")
    return choices[0]


def first_profile(kind: Kind, namespaces: Sequence[str], catalog: Catalog, view: View) -> str:
    found = owners.everything(view, [kind], owners.namespaces_of(kind, namespaces, catalog))
    newest = sorted(found, key=lambda obj: obj.metadata.creation_timestamp or "", reverse=True)
    objects = [obj for obj in newest[:_MOST_OBJECTS] if isinstance(obj, Custom)]
    statuses = [obj.status for obj in objects if isinstance(obj.status, dict)]
    owned = [each for each in kinds_owned_by(kind, catalog) if any(_owns(obj, each, view) for obj in objects)]
    lines = [
        f"# A first profile, from {len(objects)} {kind.name} object{'s' * (len(objects) != 1)}. Refine and try it:",
        "#   eventwatch profile check FILE",
        f"#   eventwatch explain {qualified(kind)} -A --profile FILE --trace",
        "version: 1",
        f"name: {_name(kind, catalog)}",
        "owners:",
        f"  - apiVersion: {json.dumps(kind.api_version)}",
        f"    kind: {json.dumps(kind.name)}",
        *(f"    {line}" for line in (*_state(statuses), *_waits(kind, owned, statuses))),
    ]
    return "".join(f"{line}\n" for line in lines)


def _owns(obj: Custom, kind: Kind, view: View) -> bool:
    answer = view.find(Query(LOCAL, kind, obj.metadata.namespace, link=obj.metadata.uid, optional=True))
    return not isinstance(answer, Unknown) and bool(answer)


def _name(kind: Kind, catalog: Catalog) -> str:
    """Not that of a built-in profile, which it would replace."""
    name = re.sub("[^a-z0-9]+", "-", f"{group_of(kind).partition('.')[0]}-{kind.name}".lower()).lstrip("-0123456789")
    return name[:59] + "-own" * any(name == profile.name for profile in catalog.profiles)


def _path(statuses: list[Json], field_of: Callable[[Json], Field]) -> str:
    """Where most objects have that field."""
    paths = (field_of(status).path for status in statuses)
    counts = Counter(
        path for path in paths if path and all(re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII) for key in path)
    )
    return ".".join(("owner.status", *counts.most_common(1)[0][0])) if counts else ""


def _phases(statuses: list[Json], *states: str) -> list[str]:
    words = {status_fields.phase_field(status).text for status in statuses}
    return sorted(word for word in words if _PLAIN.fullmatch(word) and conventions.state_of_word(word) in states)[
        :_MOST_WORDS
    ]


def _state(statuses: list[Json]) -> Iterator[str]:
    step = _path(statuses, status_fields.phase_field)
    yield "let:"
    yield "  says: conventions(owner)  # what eventwatch makes of it without a profile"
    if step:
        yield "fields:"
        yield f"  step: {step}"
    if conditions := sorted({f"{c.type}={c.status}" for s in statuses for c in conventions.conditions_in(s)}):
        plain = [each for each in conditions if _PLAIN.fullmatch(each.replace("=", " "))]
        yield f"# Conditions seen, for holds(owner, TYPE): {listing(plain, _MOST_WORDS)}"
    if strange := _phases(statuses, "unknown"):
        yield f"# Not understood, and so active: {', '.join(strange)}. Add each one that is an end below."

    def either(*states: str) -> str:
        seen = _phases(statuses, *states) if step else []
        return (f"step in {seen} || " if seen else "") + f"says.state in {list(states)}"

    yield f'active: "!({either("succeeded", "ready", "canceled")})"'
    for outcome in ("failed", "partial", "canceled"):
        yield f"{outcome}: {either(outcome)}"
    for key, field_of in (("start", status_fields.start_field), ("end", status_fields.end_field)):
        yield f"{key}: {path} or says.{key}" if (path := _path(statuses, field_of)) else f"{key}: says.{key}"
    yield "phase: ${says.phase}"
    yield "phaseSince: says.since"


def _waits(kind: Kind, owned: list[Kind], statuses: list[Json]) -> Iterator[str]:
    names = {f"owned{each.name}": each for each in owned}
    if names:
        yield "objects:"
    else:
        yield "# It was not seen to own anything. Under `objects`, say how to find the pods that do its work."
    for name, each in names.items():
        version = "" if each in KNOWN else f"apiVersion: {json.dumps(each.api_version)}, "
        yield f"  {name}: {{{version}kind: {json.dumps(each.name)}, ownedBy: owner}}"
    error = _path(statuses, status_fields.error_field)
    yield f"# Waiting on the owner reports its own conditions{f' and {error}' if error else ''}."
    yield f"waitsOn: [{', '.join(['owner', *names])}]"
    yield "phases:"
    if waiting := _phases(statuses, "waiting"):
        yield f"  - {{own: {waiting}}}  # short: a stall after --stall-after"
    yield "  - {when: says.state == 'paused', long: true, endless: It is suspended}"
    yield "  - {long: true}" if moves_data(kind.name) else "  - {long: true, endless: It may be meant to run for good}"
