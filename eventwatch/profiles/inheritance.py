"""Fills in the keys that a profile's entries take from elsewhere: from `like`, from `common`, or by default.

This comes before the check of the profile's shape, so a value of the wrong type is left for that check to name.
"""

from typing import Any

from eventwatch.profiles.document import Mistake, Where, suggest

_COMMON = ("fields", "let", "clusters", "objects")
_PLACE = ("apiVersion", "kind", "what", "cluster", "namespace", "name")
_FROM_CONDITION = {"reason": "${each.type}", "message": "${each.message}", "since": "each.lastTransitionTime"}


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def fill_in(profile: dict[str, Any]) -> tuple[dict[str, Any], list[Mistake]]:
    if not isinstance(profile.get("owners"), list):
        return profile, []
    mistakes: list[Mistake] = []
    common = dict(_mapping(profile.get("common")))
    _fill_sections(common, ("common",), mistakes)
    owners: list[Any] = []
    by_kind: dict[str, Any] = {}
    for index, owner in enumerate(profile["owners"]):
        if isinstance(owner, dict):
            at = ("owners", index)
            owner = dict(_like(owner, by_kind, at, mistakes))
            for section in _COMMON:
                if _mapping(common.get(section)) and isinstance(owner.setdefault(section, {}), dict):
                    owner[section] = common[section] | owner[section]
            _fill_sections(owner, at, mistakes)
            if isinstance(owner.get("findings"), list):
                owner["findings"] = [
                    _rule(rule, owner, (*at, "findings", n), mistakes) for n, rule in enumerate(owner["findings"])
                ]
            if _mapping(owner.get("checks")):
                owner["checks"] = {
                    reason: _rule(rule, owner, (*at, "checks", str(reason)), mistakes, reason=reason, type="check")
                    for reason, rule in owner["checks"].items()
                }
            if _mapping(owner.get("parts")):
                owner["parts"] = _with_about(owner["parts"], owner, (*at, "parts"), mistakes)
            kinds = owner.get("kind")
            by_kind |= {str(kind): owner for kind in (kinds if isinstance(kinds, list) else [kinds])}
        owners.append(owner)
    return profile | {"owners": owners} | ({"common": common} if common else {}), mistakes


def _fill_sections(owner: dict[str, Any], where: Where, mistakes: list[Mistake]) -> None:
    for section in ("clusters", "objects", "logs"):
        filled: dict[str, Any] = {}
        for name, entry in _mapping(owner.get(section)).items():
            filled[name] = _like(entry, filled, (*where, section, str(name)), mistakes)
        if filled:
            owner[section] = filled


def _like(entry: Any, earlier: dict[str, Any], where: Where, mistakes: list[Mistake]) -> Any:
    if not isinstance(name := _mapping(entry).get("like"), str):
        return entry
    if name not in earlier:
        mistakes.append(Mistake((*where, "like"), f"there is no {name} above this{suggest(name, map(str, earlier))}"))
    return {key: value for key, value in (_mapping(earlier.get(name)) | entry).items() if key != "like"}


def _rule(rule: Any, owner: dict[str, Any], where: Where, mistakes: list[Mistake], **defaults: str) -> Any:
    if not isinstance(rule, dict):
        return rule
    return (_FROM_CONDITION if "fromConditions" in rule else {}) | defaults | _with_about(rule, owner, where, mistakes)


def _with_about(entry: dict[str, Any], owner: dict[str, Any], where: Where, mistakes: list[Mistake]) -> dict[str, Any]:
    if "about" not in entry:
        return entry
    places = {
        name: {key: value for key, value in _mapping(lookup).items() if key in _PLACE}
        for name, lookup in _mapping(owner.get("objects")).items()
    }
    return entry | {"about": _like(entry["about"], places, (*where, "about"), mistakes)}


def origin(profile: dict[str, Any], where: Where) -> Where:
    """The place under `common`, for a part that an owner has from there."""
    match where:
        case ("owners", int(index), str(section), name, *_) if section in _COMMON:
            own, common = (_mapping(part).get(section) for part in (profile["owners"][index], profile.get("common")))
            if name in _mapping(common) and name not in _mapping(own):
                return ("common", *where[2:])
    return where
