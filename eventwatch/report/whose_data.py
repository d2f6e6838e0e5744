"""Whose data an operation holds, for a person."""

from eventwatch.diagnosis.state import Operation
from eventwatch.model.evidence import CLAIM_KEY, DATA_NAMESPACE


def whose_data(operation: Operation) -> str:
    """Empty if that is not known, or is the owner's own namespace."""
    namespace, claim = operation.tags.get(DATA_NAMESPACE), operation.tags.get(CLAIM_KEY)
    if namespace in (None, operation.owner.namespace):
        return ""
    return f"claim {namespace}/{claim}" if claim else f"data of namespace {namespace}"
