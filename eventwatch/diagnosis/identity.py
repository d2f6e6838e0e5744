"""The ids of findings and causes. They are hashes of what the cluster shows, so a restart gives the same ones."""

import hashlib
from functools import lru_cache

from msgspec.structs import replace

from eventwatch.model.evidence import Evidence, Finding, Place, key_of
from eventwatch.model.text import clean, substance

_clean = lru_cache(256)(clean)
_substance = lru_cache(256)(substance)


def finding_id(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def _cluster_of(place: Place) -> str:
    return "" if place.ref.cluster.local else place.ref.cluster.name


def identify(owner_uid: str, run: float | None, evidence: Evidence, place: Place) -> str:
    return finding_id(
        owner_uid, int(run or 0), _cluster_of(place), evidence.dedup_key or place.dedup_key, evidence.canonical_reason
    )


def cause_id(finding: Finding) -> str:
    """For a root cause. Only the very same object is shared, so two teams that make one mistake have two causes."""
    evidence, place = finding.evidence, finding.place
    if evidence.shared:
        return finding_id("cause", _cluster_of(place), evidence.shared)
    if place.depth and evidence.type != "stall" and place.dedup_key == key_of(place.ref):
        return finding_id("cause", _cluster_of(place), place.dedup_key, evidence.dedup_key, evidence.canonical_reason)
    return finding.id


def make_finding(id_: str, evidence: Evidence, place: Place, *texts: str) -> Finding:
    """A change in one of `texts` prints a line. By default that is the message."""
    message = _clean(evidence.message) or evidence.reason
    said = tuple(_substance(_clean(text)) for text in texts or [message])
    if evidence.hint:
        message += f"{'' if message.endswith('.') else '.'} {evidence.hint}"
    return Finding(id_, replace(evidence, message=message, earlier=_clean(evidence.earlier), hint=""), place, said)
