"""Label selectors, as `kubectl get -l` takes them and as objects hold them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_KEY = r"(?:[a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-\w.]*"
_VALUE = r"[-\w.]*"
_TERM = re.compile(
    rf"\s*(?:(?P<absent>!)\s*(?P<lacked>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_VALUE})|\s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]*)\))?)"
    r"\s*(?:,(?!\s*$)|$)",
    re.ASCII,
)


class _Requirement(NamedTuple):
    key: str
    values: frozenset[str] | None
    """None asks only that the label exists."""
    negated: bool


class Selector(NamedTuple):
    requirements: tuple[_Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(
            (key in labels and (values is None or labels[key] in values)) != negated
            for key, values, negated in self.requirements
        )


def parse_selector(text: str) -> Selector:
    """Raises a ValueError that names the part that cannot be read."""
    requirements, position = [], 0
    while text[position:].strip():
        if not (term := _TERM.match(text, position)):
            raise ValueError(
                f"cannot read {text[position:]!r}: write key=value, key!=value, key, !key or 'key in (a,b)', "
                "with commas between"
            )
        listed = term["values"] if term["word"] else term["value"]
        values = None if listed is None else frozenset(value.strip() for value in listed.split(","))
        negated = bool(term["absent"]) or term["sign"] == "!=" or term["word"] == "notin"
        requirements.append(_Requirement(term["lacked"] or term["key"], values, negated))
        position = term.end()
    return Selector(tuple(requirements))


def selects(selector: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector, with its matchLabels and matchExpressions, takes these labels."""
    exact = [_Requirement(key, frozenset([value]), False) for key, value in selector.get("matchLabels", {}).items()]
    expressions = [
        _Requirement(
            each["key"],
            frozenset(each.get("values", ())) if each["operator"] in ("In", "NotIn") else None,
            each["operator"] in ("NotIn", "DoesNotExist"),
        )
        for each in selector.get("matchExpressions", ())
    ]
    return Selector((*exact, *expressions)).matches(labels)
