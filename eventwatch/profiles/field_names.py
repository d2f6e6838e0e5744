"""The names of the fields and annotations that a profile or the engine can read, taken from their source.

Values pass through variables and functions, so a name is known without its path. A name that is put together at run
time is known by its fixed start or end.
"""

import ast
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from eventwatch.model.objects import Kind
from eventwatch.profiles import functions
from eventwatch.profiles.compiler import OwnerProfile

_LITERAL = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_MEMBER = re.compile(r"\.\s*\??\s*`?([A-Za-z_]\w*+)(?!\s*\()")
_CALL = re.compile(r"(\w+)\s*\(")
_COMPUTED_INDEX = re.compile(r"""(\.?\??\w+)(?: or \{\}\)|\.orValue\(\{\}\))?\[\??(?!-?\d+\]|[^\]]*''\])""")
_LAST_NAME = re.compile(r"(\.?\??\w+)\s*(?:\bor\b|\.orValue\(|\)*\s*\Z)")
_PATH = re.compile(r"(?:spec|status)(?:\.\w+)+")
_KEY = re.compile(r"\w[\w./-]*")
_PREFIXED = re.compile(r"[a-z][a-z\d.-]+/[\w.-]*")


@dataclass
class FieldNames:
    names: set[str] = field(default_factory=set)
    ends: set[str] = field(default_factory=set)
    maps: set[str] = field(default_factory=set)
    """Fields that are indexed by a computed key, or printed whole. Each of their entries can be read."""
    annotations: set[str] = field(default_factory=set)
    annotation_starts: set[str] = field(default_factory=set)

    def has_field(self, key: str) -> bool:
        return key in self.names or key.endswith(tuple(self.ends))

    def has_annotation(self, key: str) -> bool:
        return key in self.annotations or key.startswith(tuple(self.annotation_starts))

    def add(self, other: "FieldNames") -> None:
        for name, values in vars(other).items():
            getattr(self, name).update(values)

    def add_constant(self, text: str) -> None:
        if _KEY.fullmatch(text):
            self.names.update(text.split(".") if _PATH.fullmatch(text) else [text])
        if _PREFIXED.fullmatch(text):
            self.annotations.add(text)

    def add_start(self, text: str) -> None:
        if _PREFIXED.fullmatch(text):
            self.annotation_starts.add(text)

    def add_end(self, text: str) -> None:
        if re.fullmatch(r"[A-Z][a-z]\w+", text):
            self.ends.add(text)


@cache
def read_by_engine(folder: str) -> FieldNames:
    """What the modules in one of eventwatch's folders read."""
    found = FieldNames()
    for file in (Path(__file__).parents[1] / folder).rglob("*.py"):
        found.add(_in_python(ast.parse(file.read_bytes())))
    return found


def read_by_profile(owner: OwnerProfile) -> FieldNames:
    """What its expressions and field selectors read, and the functions that they call."""
    found, variables = FieldNames(), {name: str(source) for name, source in owner.spec.let.items()}
    holding_annotations = {"annotations"} | {name for name, source in variables.items() if "annotations" in source}
    printed = {source for pieces in owner.language.templates.values() for source in pieces[1::2]}
    for source in owner.language.places:
        code = _LITERAL.sub("''", source)
        found.names.update(_MEMBER.findall(code))
        for literal in _LITERAL.finditer(source):
            found.add_constant(text := literal[0][1:-1])
            if source[literal.end() :].lstrip().startswith("+"):
                found.add_start(text)
            if source[: literal.start()].rstrip().endswith("+"):
                found.add_end(text)
        found.annotations.update(_annotation_keys(source, holding_annotations))
        for name in _COMPUTED_INDEX.findall(code) + (_LAST_NAME.findall(code) if source in printed else []):
            # A variable stands for the last field of its own expression.
            ends = [name] if name[0] == "." else _LAST_NAME.findall(variables.get(name, ""))
            found.maps.update(end.lstrip(".?") for end in ends if end[0] == ".")
        for name in functions.FUNCTIONS.keys() & _CALL.findall(code):
            found.add(_in_function_module(functions.FUNCTIONS[name].module))
    for part in _mappings(msgspec.to_builtins(owner.spec)):
        for text in (*part, *part.values()):
            if isinstance(text, str) and _PATH.fullmatch(text):
                found.add_constant(text)
    return found


def kinds_read_by(owner: OwnerProfile) -> set[Kind]:
    parts = (part for part in _mappings(msgspec.to_builtins(owner.spec)) if isinstance(part.get("kind"), str))
    return {*owner.kinds, *(owner.kind_of(part["kind"], part.get("apiVersion") or "") for part in parts)}


def _annotation_keys(source: str, holders: set[str]) -> Iterator[str]:
    """Those without a prefix look like any other word, so they count only next to a map of annotations."""
    holder = "|".join(holders)
    after = rf"""\b(?:{holder})(?: or \{{\}}\))?(?:\.\??(\w+)|\[\??['"]([^'"]+)['"]\])"""
    before = rf"""['"]([^'"]+)['"] in \(?[\w.?\[\]]*\b(?:{holder})\b"""
    for match in re.finditer(f"{after}|{before}", source):
        yield match[match.lastindex or 0]


def _mappings(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _mappings(item)


@cache
def _in_function_module(name: str) -> FieldNames:
    """The whole module counts, with the modules of functions that it imports from."""
    tree = ast.parse(inspect.getsource(sys.modules[name]))
    found = _in_python(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(functions.__name__):
            for module in {f"{node.module}.{each.name}" for each in node.names} | {str(node.module)}:
                if module in sys.modules and module != functions.__name__:
                    found.add(_in_function_module(module))
    return found


def _in_python(tree: ast.AST) -> FieldNames:
    found = FieldNames()
    for node in ast.walk(tree):
        match node:
            case ast.Constant(str(text)):
                found.add_constant(text)
            case ast.JoinedStr([ast.FormattedValue(), ast.Constant(str(text))]):
                found.add_end(text)
            case ast.JoinedStr([ast.Constant(str(text)), ast.FormattedValue()]):
                found.add_start(text)
    return found
