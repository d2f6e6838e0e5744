"""Turns an owner's shorter forms into the lets, look-ups and findings that the engine knows."""

from msgspec.structs import replace

from eventwatch.profiles.document import Mistake, Where
from eventwatch.profiles.schema import About, Lookup, OwnerSpec, Rule
from eventwatch.profiles.syntax import with_default

PART_TAG = "vm"
"""It names the part too, unless `part` does."""


class Expansion:
    def __init__(self, written: OwnerSpec) -> None:
        self._written = written
        self.mistakes: list[Mistake] = []
        fields = {name: self._field(name, path) for name, path in written.fields.items()}
        rules = [*written.findings, *written.checks.values()]
        findings = [self._rule(rule, ("findings", index)) for index, rule in enumerate(rules)]
        objects = {name: self._lookup(lookup, ("objects", name)) for name, lookup in written.objects.items()}
        self.spec = replace(written, let=written.let | fields, objects=objects, findings=findings, fields={}, checks={})

    def origin(self, where: Where) -> Where:
        """Where a part of the expanded owner was written."""
        written = self._written
        match where:
            case ("let", name) if name in written.fields:
                return ("fields", name)
            case ("objects", str(name), "forEach") if written.objects[name].namespaces:
                return ("objects", name, "namespaces")
            case ("findings", int(index), *rest):
                rule = [*written.findings, *written.checks.values()][index]
                if rule.from_conditions and not rule.for_each and rest == ["forEach"]:
                    rest = ["fromConditions", "of"]
                check = index - len(written.findings)
                return ("findings", index, *rest) if check < 0 else ("checks", list(written.checks)[check], *rest)
        return where

    def _field(self, name: str, path: str) -> str:
        if name in self._written.let:
            self.mistakes.append(Mistake(("let", name), f"{name} is defined twice"))
        if not (expression := with_default(path)):
            cause = "a field is a path, such as owner.spec.size or 0; anything more belongs in a let"
            self.mistakes.append(Mistake(("let", name), cause))
        return expression or "''"

    def _lookup(self, lookup: Lookup, where: Where) -> Lookup:
        lookup = replace(lookup, part=lookup.part or lookup.tags.get(PART_TAG, ""))
        if not lookup.namespaces:
            return lookup
        if lookup.for_each or lookup.namespace is not None:
            self.mistakes.append(Mistake((*where, "namespaces"), "namespaces does not go with namespace or forEach"))
        return replace(lookup, for_each=lookup.namespaces, namespace="${each}")

    def _rule(self, rule: Rule, where: Where) -> Rule:
        rule = replace(rule, part=rule.part or rule.tags.get(PART_TAG, ""))
        if not (wanted := rule.from_conditions):
            return rule
        if rule.for_each:
            self.mistakes.append(Mistake((*where, "forEach"), "fromConditions does not go with forEach"))
        about = rule.about
        if not about and (lookup := self._written.objects.get(wanted.of)):
            name, namespace = "${each.object.name}", "${each.object.namespace}"
            about = About(lookup.kind, name, lookup.api_version, namespace, lookup.cluster, lookup.what)
        each = f"conditionsOf({wanted.of}, {wanted.categories}, {wanted.except_}, {wanted.types}, {wanted.status!r})"
        return replace(rule, for_each=each, about=about)
