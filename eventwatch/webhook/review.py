"""The AdmissionReview on the wire: which requests are worth a look, and an answer that reaches kubectl whole."""

import textwrap
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from eventwatch.kinds.registry import from_plain
from eventwatch.model.evidence import Evidence, is_hopeless
from eventwatch.model.objects import Json, Obj
from eventwatch.model.text import cut, printable

# Past 4,096 characters in all, the API server cuts each warning at 256 and drops the last ones.
_ALL_WARNINGS = 3800
_ONE_WARNING = 256
_PREFIX = "eventwatch: "
_GOES_ON = f"{_PREFIX}... "


class Request(msgspec.Struct, rename="camel"):
    uid: Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
    operation: str = ""
    namespace: str = ""
    sub_resource: str = ""
    object: Json | None = None
    old_object: Json | None = None

    def applied(self) -> Obj | None:
        """The object, if this request gives it a new spec. Raises a ValidationError if it is no object."""
        if self.operation not in ("CREATE", "UPDATE") or self.sub_resource or not self.object:
            return None
        old = self.old_object or {}
        if self.operation == "UPDATE" and old.get("spec") == self.object.get("spec"):
            return None
        msgspec.convert(self.object, Obj)
        # Whatever status comes with a spec is discarded; the stored one stays.
        obj = from_plain(self.object | {"status": old.get("status") or {}})
        meta = obj.metadata
        # With no uid it would seem to own everything, and with no namespace to be in all of them.
        meta.uid, meta.namespace = meta.uid or self.uid, meta.namespace or self.namespace
        return None if meta.deletion_timestamp else obj


class _Review(msgspec.Struct, rename="camel"):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: Request


class Malformed(Exception):
    pass


def request_in(body: bytes) -> Request:
    try:
        return msgspec.json.decode(body, type=_Review).request
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Malformed(printable(cut(str(error), 300))) from None


def answer(request: Request, failed: Sequence[Evidence], *, deny: bool) -> bytes:
    fatal = [check for check in failed if deny and is_hopeless(check)]
    response: Json = {"uid": request.uid, "allowed": not fatal}
    if fatal:
        # No `reason`: for Invalid, kubectl prints its own words in place of the message.
        response["status"] = {"code": 400, "message": cut(" ".join(map(_sentence, fatal)), _ALL_WARNINGS)}
    if warnings := _warnings([check for check in failed if check not in fatal]):
        response["warnings"] = warnings
    return msgspec.json.encode({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})


def _sentence(check: Evidence) -> str:
    """The API server drops a warning that holds a newline, or any other control character."""
    return printable(" ".join(f"{check.reason}: {check.message}".split()))


def _warnings(checks: Sequence[Evidence]) -> list[str]:
    warnings: list[str] = []
    for index, check in enumerate(checks):
        # A message ends with what to change, so a long one is continued, not cut.
        pieces = textwrap.wrap(
            cut(_sentence(check), 3 * _ONE_WARNING),
            _ONE_WARNING,
            initial_indent=_PREFIX,
            subsequent_indent=_GOES_ON,
            break_on_hyphens=False,
        )
        if sum(map(len, [*warnings, *pieces])) > _ALL_WARNINGS:
            return [*warnings, f"{_PREFIX}{len(checks) - index} more checks fail; `eventwatch explain` lists them."]
        warnings += pieces
    return warnings
