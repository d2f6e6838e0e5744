"""Functions on the conditions in an object's status."""

from eventwatch.kinds.registry import plain_condition
from eventwatch.model.objects import Json
from eventwatch.profiles.functions.plain import Functions, dig

_EMPTY = {"type": "", "status": "", "reason": "", "message": "", "category": "", "lastTransitionTime": ""}


def _listed(objects: Json | list[Json]) -> list[Json]:
    return objects if isinstance(objects, list) else [objects]


def condition(obj: Json, type_: str) -> Json:
    return plain_condition(obj, type_)


def holds(objects: Json | list[Json], type_: str) -> bool:
    return any(plain_condition(obj, type_)["status"] == "True" for obj in _listed(objects))


def changed_at(objects: Json | list[Json], type_: str) -> str:
    """When that condition of the first object last changed, or ''."""
    return next((plain_condition(obj, type_)["lastTransitionTime"] for obj in _listed(objects)), "")


def conditions_of(
    objects: Json | list[Json],
    categories: list[str] | None = None,
    without: list[str] | None = None,
    types: list[str] | None = None,
    status: str = "True",
) -> list[Json]:
    """The conditions that match, each with all the usual fields and the `object` that it is on.

    Conditions that this function has given can stand in place of objects, to be narrowed down.
    """
    return [
        found
        for obj in _listed(objects)
        for found in ([obj] if "object" in obj else _conditions(obj))
        if found["status"] == status
        and (not categories or found["category"] in categories)
        and (not types or found["type"] in types)
        and found["type"] not in (without or ())
    ]


def _conditions(obj: Json) -> list[Json]:
    on = {key: dig(obj, "metadata", key) for key in ("namespace", "name")}
    return [_EMPTY | found | {"object": on} for found in dig(obj, "status", "conditions", default=[])]


FUNCTIONS: Functions = [condition, holds, changed_at, conditions_of]
