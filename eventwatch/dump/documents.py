"""Finds the Kubernetes objects in one file's bytes: YAML or JSON, single objects, lists and bare arrays."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
import yaml

from eventwatch.dump import pasted, yaml_documents
from eventwatch.dump.files import Damaged
from eventwatch.model.objects import Kind

_TOP_KIND = re.compile(rb"\nkind: (\w+)")
_ANY_KIND = re.compile(rb"""kind["']? *: *["']?(\w+)""")
_GROUP_AND_KIND = re.compile(rb'apiVersion"?: *"?([\w.-]+/\w+)"?,?\s*"?kind"?: *"?(\w+)')
_BETWEEN_JSON = re.compile(rb"(?<=\})\r?\n\s*?(?<=\n)(?=\{)")
_OPENS_CLEANLY = re.compile(rb"\s*(?:apiVersion:|kind:|---|- |\{|\[\s)")


class Document(NamedTuple):
    items: list[msgspec.Raw]
    is_list: bool
    kind: Kind | None = None
    """The kind of the items, if the list says it, as a PodList does."""
    partial: bool = False
    """It is one page of a longer list."""


class _Top(msgspec.Struct, rename="camel"):
    api_version: Any = ""
    kind: Any = ""
    metadata: Any = None
    items: list[msgspec.Raw] | msgspec.UnsetType | None = msgspec.UNSET


_decode_top = msgspec.json.Decoder(_Top | list[msgspec.Raw] | None).decode


def holds_only_others(data: bytes, matters: Callable[[str], bool]) -> bool:
    """Whether a glance shows objects, but none whose kind matters. Most of a dump is then never parsed."""
    named = set(_TOP_KIND.findall(data))
    if not named or b"List" in named:
        named = set(_ANY_KIND.findall(data)) - {b"List"}
    return bool(named) and not any(matters(name.decode().removesuffix("List")) for name in named)


def custom_kinds_in(data: bytes) -> set[Kind]:
    """At a glance too. The API server writes a custom resource's kind right after its apiVersion."""
    return {Kind(version.decode(), name.decode()) for version, name in set(_GROUP_AND_KIND.findall(data))}


def documents(data: bytes) -> list[Document]:
    """Raises Damaged. What is neither an object nor a list is left out."""
    try:
        return _parsed(data)
    except Damaged as damage:
        try:
            found = [document for block in pasted.blocks(data) for document in _parsed(block)]
        except (Damaged, ValueError) as error:
            # In a file that opens as a clean one does, the parser's own line number is the better help.
            raise damage if _OPENS_CLEANLY.match(data) else Damaged(str(error)) from None
        if not found:
            raise
        return found


def _parsed(data: bytes) -> list[Document]:
    try:
        if data[:100].lstrip()[:1] in (b"{", b"["):
            # Only for speed, and for several JSON values in one file: the YAML parser reads any other JSON.
            parts = _BETWEEN_JSON.split(data) if b"\n{" in data else [data]
            try:
                return [document for part in parts for document in _from_json(part)]
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                pass
        # Troubleshoot redacts the text of a file, and a YAML value that opens with a star is an alias.
        data = data.replace(b"***HIDDEN***", b"(hidden)")
        return [document for value in yaml_documents.documents(data) for document in _from_yaml(value)]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise Damaged(f"{line}{error.problem}") from None
    except yaml.YAMLError as error:
        raise Damaged(str(error).splitlines()[0]) from None
    except RecursionError:
        raise Damaged("its aliases nest too deep") from None


def without_nulls(item: bytes) -> bytes:
    """A collector's own JSON can have a null where the API server, and so each of eventwatch's types, has no key."""
    try:
        return msgspec.json.encode(next(yaml_documents.documents(item)))
    except yaml.YAMLError:
        return item


def _from_yaml(value: Any) -> Iterator[Document]:
    if isinstance(value, dict) and {"apiVersion", "items"} <= value.keys() and "kind" not in value:
        # kubectl writes `kind` and `metadata` last. YAML that is cut off between two lines is still valid.
        raise Damaged("the list breaks off before its end")
    if isinstance(value, dict | list):
        try:
            yield from _from_json(msgspec.json.encode(value))
        except msgspec.ValidationError:
            return


def _from_json(data: bytes) -> Iterator[Document]:
    top = _decode_top(data)
    if not isinstance(top, _Top):
        yield Document(top or [], is_list=True)
        return
    name = top.kind if isinstance(top.kind, str) else ""
    if top.items is not msgspec.UNSET or (name.endswith("List") and not _has(top.metadata, "name")):
        typed = name.endswith("List") and name != "List" and isinstance(top.api_version, str) and top.api_version
        kind = Kind(top.api_version, name.removesuffix("List")) if typed else None
        yield Document(top.items or [], is_list=True, kind=kind, partial=_has(top.metadata, "continue"))
    elif top.metadata:
        yield Document([msgspec.Raw(data)], is_list=False)


def _has(metadata: Any, key: str) -> bool:
    return isinstance(metadata, dict) and bool(metadata.get(key))
