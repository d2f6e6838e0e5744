"""The lines of a recording. This is a stored format: keys may be added, and none may change its meaning."""

import msgspec

from eventwatch.model.objects import Kind

VERSION = 1
MAX_LINE = 16 << 20
"""In bytes. The API server stores no object of more than a few MiB."""
CHANGES = ("ADDED", "MODIFIED", "DELETED")


class _Part(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class RecordedKind(_Part):
    api_version: str
    kind: str
    plural: str | None = None
    namespaced: bool | None = None
    fields: list[str] | None = None
    """The names that the profiles used, by which a custom resource was cut down. None if it is whole."""

    @property
    def type(self) -> Kind:
        return Kind(self.api_version, self.kind)


class Coverage(_Part):
    """A part of a cluster that was recorded in full."""

    api_version: str
    kind: str
    """Also Pod/log."""
    cluster: str = ""
    namespace: str = ""
    labels: tuple[tuple[str, str | None], ...] = ()


class Line(_Part):
    time: str
    type: str
    cluster: str | None = None
    # START
    recording: int | None = None
    kinds: list[RecordedKind] | None = None
    covers: list[Coverage] | None = None
    """On START, all that is known, in place of `kinds`. On a later line, what is known from that line on."""
    # ADDED, MODIFIED and DELETED
    object: msgspec.Raw = msgspec.Raw()
    # LOG
    namespace: str = ""
    pod: str = ""
    container: str = ""
    restart: int | None = None
    text: str = ""


class _Name(_Part):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class ObjectHead(_Part):
    """What an object is, without the rest of it."""

    api_version: str
    kind: str
    metadata: _Name = msgspec.field(default_factory=_Name)


decode_line = msgspec.json.Decoder(Line).decode
decode_head = msgspec.json.Decoder(ObjectHead).decode
