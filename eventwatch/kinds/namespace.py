"""Namespace: what its deletion still waits for."""

import re

from msgspec import field

from eventwatch.kinds.rules import NAMESPACE, Rules
from eventwatch.model.objects import Condition, Obj, Slim, condition


class NamespaceStatus(Slim):
    conditions: list[Condition] = []


class Namespace(Obj):
    status: NamespaceStatus = field(default_factory=NamespaceStatus)

    @property
    def remaining_resources(self) -> list[str]:
        """As PLURAL.GROUP, from "Some resources are remaining: pods. has 1 resource instances, ..."."""
        remaining = condition(self.status.conditions, "NamespaceContentRemaining")
        return re.findall(r"(\S{1,400}) has \d+ resource instances", remaining.message) if remaining.true else []


RULES = Rules(NAMESPACE, Namespace, namespaced=False)
