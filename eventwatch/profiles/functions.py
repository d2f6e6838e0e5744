"""The functions that expressions have besides CEL's own. None of them may look at a cluster."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from cel_expr_python import cel

from eventwatch.kinds.registry import from_plain, health_of, plain_condition
from eventwatch.kinds.storage import quantity
from eventwatch.model.objects import Json


def _healthy(obj: Json) -> bool:
    return health_of(from_plain(obj)).ok


def _holds(obj: Json, type_: str) -> bool:
    return bool(plain_condition(obj, type_)["status"] == "True")


def _from_json(text: str) -> Json:
    """Anyone can edit an annotation, so text that is no JSON object gives an empty one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else {}


def _capture(text: str, pattern: str) -> str:
    match = re.search(pattern, text)
    return (match[min(1, match.re.groups)] or "") if match else ""


def _declare(name: str, call: Callable[..., Any], result: cel.Type, *forms: list[cel.Type]) -> cel.FunctionDecl:
    overloads = [cel.Overload(f"{name}{index}", result, form, impl=call) for index, form in enumerate(forms)]
    return cel.FunctionDecl(name, overloads)


_T = cel.Type
FUNCTIONS = [
    _declare("healthy", _healthy, _T.BOOL, [_T.MAP]),
    _declare("condition", plain_condition, _T.DYN, [_T.MAP, _T.STRING]),
    _declare("holds", _holds, _T.BOOL, [_T.MAP, _T.STRING]),
    _declare("quantity", quantity, _T.DOUBLE, [_T.STRING], [_T.INT], [_T.DOUBLE]),
    _declare("fromJson", _from_json, _T.DYN, [_T.STRING]),
    _declare("sha256", lambda text: hashlib.sha256(text.encode()).hexdigest(), _T.STRING, [_T.STRING]),
    _declare("capture", _capture, _T.STRING, [_T.STRING, _T.STRING]),
]
