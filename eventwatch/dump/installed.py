"""Which custom kinds the cluster did not have, according to the CustomResourceDefinitions in a dump."""

import re
from collections.abc import Collection

from eventwatch.dump import names
from eventwatch.model.objects import Kind

CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
ADVISED_COMMAND = "kubectl get customresourcedefinitions -o name > customresourcedefinitions{at}.txt"
NAMED = re.compile(rb"^customresourcedefinition\.apiextensions\.k8s\.io/(\S+)", re.MULTILINE)
NAMES_WITHIN = 1 << 16
"""A CRD's names stand before its schema, which is most of it."""
_KIND = re.compile(rb'names"?:\s*\{?(?:(?!names)[^{}]){0,400}?\bkind"?: *"?(\w+)', re.IGNORECASE)
_IN_PATH = re.compile(r"/customresourcedefinitions?(?:\.apiextensions\.k8s\.io)?/([^/]+\.[^/]+)\.(?:ya?ml|json)$")
# Served without a CRD: Kubernetes' own groups, and OpenShift's aggregated ones.
_NO_CRD = re.compile(
    r"[^.]*|(?:[^.]+|rbac\.authorization|flowcontrol\.apiserver)\.k8s\.io"
    r"|(?:apps|authorization|build|image|oauth|project|quota|route|security|template|user)\.openshift\.io"
)


def name_in_path(path: str) -> str:
    """Of a collector's file with one CRD, which is large and need not be parsed. Empty for any other file."""
    return match[1] if (match := _IN_PATH.search(path)) else ""


def kind_defined(name: str, crd: bytes = b"") -> Kind:
    """The version is not read. With no more than the CRD's name, its plural stands for the kind's name."""
    plural, _, group = name.partition(".")
    return Kind(f"{group}/v1", match[1].decode() if (match := _KIND.search(crd)) else plural)


def is_custom(kind: Kind) -> bool:
    return not _NO_CRD.fullmatch(names.group(kind))


def not_installed(crds: Collection[str], kinds: Collection[Kind], present: Collection[Kind]) -> set[Kind]:
    """Those of `kinds` that are not among the CRDs. `present` are the kinds of which the dump has objects."""
    plurals: dict[str, list[str]] = {}
    for crd in crds:
        plural, _, group = crd.partition(".")
        plurals.setdefault(group, []).append(plural)

    def is_defined(kind: Kind) -> bool:
        in_group = plurals.get(names.group(kind), ())
        return any(plural in (names.plural(kind), kind.name.lower(), f"{kind.name.lower()}s") for plural in in_group)

    absent = {kind for kind in kinds if is_custom(kind) and not is_defined(kind)}
    # An object without its CRD shows that only some of them were collected.
    return absent if crds and absent.isdisjoint(present) else set()
