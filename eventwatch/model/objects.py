"""Kubernetes objects as eventwatch keeps them, and the names by which it refers to them."""

import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import field

from eventwatch.model.times import parse_time

Json = dict[str, Any]

_WORTH_COMPRESSING = 4096


class Kind(NamedTuple):
    api_version: str
    name: str


_kind = lru_cache(256)(Kind)


class Access(NamedTuple):
    """How to reach a cluster, according to an object on the local one."""

    url: str
    ca_bundle: str
    insecure: bool
    secret_namespace: str
    secret_name: str
    token_key: str


class Cluster(NamedTuple):
    name: str
    local: bool = False
    access: Access | None = None


LOCAL = Cluster("host", local=True)


class Ref(NamedTuple):
    cluster: Cluster
    kind: Kind
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.kind.name} {self.path}"


class Slim(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """A part of an object. Fields that are not declared are skipped while decoding, and so wake nobody."""


class OwnerReference(Slim):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Meta(Slim):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []
    owner_references: list[OwnerReference] = []

    @property
    def deletion_asked(self) -> float | None:
        """deletionTimestamp is the end of the grace period, not its start."""
        deadline = parse_time(self.deletion_timestamp)
        return deadline and deadline - (self.deletion_grace_period_seconds or 0)


class Condition(Slim):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None

    @property
    def true(self) -> bool:
        return self.status == "True"

    @property
    def since(self) -> float | None:
        return parse_time(self.last_transition_time)

    @property
    def words(self) -> str:
        return ": ".join(filter(None, [self.reason, self.message]))


def condition(conditions: Iterable[Condition], type_: str) -> Condition:
    """The condition of that type, or an empty one."""
    for each in conditions:
        if each.type == type_:
            return each
    return _NO_CONDITION


_NO_CONDITION = Condition()


class Obj(Slim):
    api_version: str = ""
    kind: str = ""
    metadata: Meta = field(default_factory=Meta)

    @property
    def type(self) -> Kind:
        return _kind(self.api_version, self.kind)

    def ref(self, cluster: Cluster) -> Ref:
        return Ref(cluster, self.type, self.metadata.namespace, self.metadata.name)

    def links(self) -> list[str]:
        """What a Query can find it by, besides its name and labels: the uids of its owners."""
        return [owner.uid for owner in self.metadata.owner_references]

    def text_at(self, path: str) -> str:
        """The value at a dotted path, as a field selector spells it. Empty if it is absent, not kept, or no scalar."""
        return _text_at(self, path)

    def plain(self) -> Json:
        plain: Json = msgspec.to_builtins(self)
        return plain


class Custom(Obj):
    """An object of a kind that has no module. Its spec and status are kept whole, and decoded when they are read.

    Most such objects are of operations that have ended, and as dicts they would take five to fifty times the memory.
    """

    packed: bytes = b"{}"
    """What `pack` makes of its spec and status."""
    spec_written: str | None = None
    """When anything but its status was last written, as by a new manual trigger."""

    @property
    def spec(self) -> Any:
        return _lately_unpacked(self.packed).get("spec")

    @property
    def status(self) -> Any:
        return _lately_unpacked(self.packed).get("status")

    def text_at(self, path: str) -> str:
        return _text_at(_lately_unpacked(self.packed) if path.startswith(("spec.", "status.")) else self, path)

    def plain(self) -> Json:
        plain: Json = {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "metadata": msgspec.to_builtins(self.metadata),
        }
        return plain | _unpack(self.packed) | ({"specWritten": self.spec_written} if self.spec_written else {})


def pack(encoded: bytes) -> bytes:
    """A JSON object in as little memory as is worth the time."""
    # Copied, because encoders and zlib may leave spare room behind what they return.
    return bytes(memoryview(zlib.compress(encoded, 1) if len(encoded) > _WORTH_COMPRESSING else encoded))


def _unpack(packed: bytes) -> Json:
    parts: Json = msgspec.json.decode(packed if packed.startswith(b"{") else zlib.decompress(packed))
    return parts


_lately_unpacked = lru_cache(4)(_unpack)


def _text_at(value: Any, path: str) -> str:
    for key in path.split("."):
        if isinstance(value, Slim):
            names = value.__struct_encode_fields__
            value = getattr(value, value.__struct_fields__[names.index(key)]) if key in names else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int | float) else ""
