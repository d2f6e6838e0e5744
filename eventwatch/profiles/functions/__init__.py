"""The functions that expressions have besides CEL's own, one module for each subject.

A function sees only its arguments, and must not change them. Its name in a profile is its own in camel case, and its
annotations say which arguments it takes.
"""

import inspect
import re
import typing
from collections.abc import Callable
from itertools import product
from types import NoneType, UnionType
from typing import Any

from cel_expr_python import cel

from eventwatch.profiles.functions import (
    cassandra,
    cassandra_log,
    cdi,
    cnpg,
    conditions,
    conventions,
    forklift,
    k8up,
    mtc,
    mtc_transfers,
    objects,
    text,
    velero,
    velero_claims,
    volsync,
)

_T = cel.Type
_CEL_TYPES = {str: _T.STRING, bool: _T.BOOL, int: _T.INT, float: _T.DOUBLE, list: _T.LIST, dict: _T.MAP}


class BadArgument(Exception):
    """A function was given something of another shape than it is for."""


class Function:
    def __init__(self, call: Callable[..., Any]) -> None:
        self.name = re.sub("_(.)", lambda match: match[1].upper(), call.__name__)
        self.module = call.__module__
        self._call = call
        signature = inspect.signature(call)
        parameters = signature.parameters.values()
        self._types = [_plain_types(parameter.annotation) for parameter in parameters]
        self._fewest = sum(parameter.default is parameter.empty for parameter in parameters)
        (self._result,) = _plain_types(signature.return_annotation)

    def __call__(self, *arguments: Any) -> Any:
        for number, (argument, wanted) in enumerate(zip(arguments, self._types, strict=False), 1):
            if not isinstance(argument, wanted):
                raise BadArgument(f"{self.name}: argument {number} cannot be a {type(argument).__name__}")
        try:
            return self._call(*arguments)
        except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, re.error) as error:
            raise BadArgument(f"{self.name}: {type(error).__name__}: {error}") from None

    def declaration(self) -> cel.FunctionDecl:
        result = _T.DYN if self._result in (list, dict) else _CEL_TYPES[self._result]
        choices = [[_CEL_TYPES[type_] for type_ in types] for types in self._types]
        forms = [form for count in range(self._fewest, len(choices) + 1) for form in product(*choices[:count])]
        overloads = [cel.Overload(f"{self.name}/{n}", result, list(form), impl=self) for n, form in enumerate(forms)]
        return cel.FunctionDecl(self.name, overloads)


def _plain_types(annotation: Any) -> tuple[type, ...]:
    """What isinstance can test of it: `(dict, list)` for `Json | list[Json] | None`."""
    options = typing.get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    return tuple(typing.get_origin(option) or option for option in options if option is not NoneType)


_MODULES = (
    cassandra,
    cassandra_log,
    cdi,
    cnpg,
    conditions,
    conventions,
    forklift,
    k8up,
    mtc,
    mtc_transfers,
    objects,
    text,
    velero,
    velero_claims,
    volsync,
)
FUNCTIONS = {function.name: function for module in _MODULES for function in map(Function, module.FUNCTIONS)}
DECLARATIONS = [function.declaration() for function in FUNCTIONS.values()]
