"""The profile format, version 1. docs/reference/profiles.md describes every field; stored files must stay readable."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec


@dataclass(frozen=True)
class Syntax:
    """Marks a field whose text is compiled, and names the variables that it has besides the owner's."""

    kind: Literal["expression", "template", "duration", "patience", "pattern", "lookup"]
    given: tuple[str, ...] = ()


Expr = Annotated[str | bool, Syntax("expression")]
EachExpr = Annotated[str | bool, Syntax("expression", ("each",))]
ItemExpr = Annotated[str | bool, Syntax("expression", ("item",))]
Text = Annotated[str, Syntax("template")]
EachText = Annotated[str, Syntax("template", ("each",))]
ItemText = Annotated[str, Syntax("template", ("item",))]
Duration = Annotated[str, Syntax("duration")]
Patience = Annotated[str, Syntax("patience")]
Pattern = Annotated[str, Syntax("pattern")]
LookupName = Annotated[str, Syntax("lookup")]
Word = Annotated[str, msgspec.Meta(pattern="^[A-Za-z0-9_./ -]+$")]
Role = Literal["", "source", "destination"]


class Part(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    pass


class ClusterAccess(Part):
    url: ItemText
    secret_namespace: ItemText
    secret_name: ItemText
    token_key: ItemText
    ca_bundle: ItemText = ""
    insecure: ItemExpr = False


class Side(Part):
    of: Expr
    name: ItemText
    local: ItemExpr
    discover: ClusterAccess | None = None
    like: str = ""


class ReasonRule(Part):
    reasons: list[str] = []
    message: Pattern = ""
    ignore: bool = False
    normal: bool = False
    patience: Patience = ""
    while_: Annotated[str | bool, Syntax("expression", ("reason",))] = msgspec.field(default="", name="while")
    idle: bool = False
    since: Expr = ""
    hint: Text = ""


class ContainerLog(Part):
    errors: Pattern = ""
    after: Annotated[int, msgspec.Meta(ge=0, le=20)] = 0
    ignore: Pattern = ""
    sidecars: dict[str, str] = {}


class Progress(Part):
    """How far the work has got: `done`, of `total` where that is known, or else `percent`."""

    done: ItemExpr = ""
    total: ItemExpr = ""
    percent: ItemExpr = ""
    pulse: ItemExpr = ""
    when: ItemExpr = True


class Lookup(Part):
    kind: str
    api_version: str = ""
    cluster: Role = ""
    when: Expr = True
    for_each: Expr = ""
    namespace: EachText | None = None
    name: EachText | None = None
    owned_by: Expr = ""
    mounts: EachText | None = None
    labels: dict[str, EachText] = {}
    field_selector: dict[str, list[EachText]] = {}
    where: ItemExpr = True
    what: str = ""
    slot: ItemText = ""
    part: ItemText = ""
    follows: ItemText = ""
    required: Expr = False
    absent: Text = ""
    missing: Text = ""
    optional: bool = False
    to_go: bool = False
    healthy: ItemExpr = ""
    done: ItemExpr = False
    end: ItemExpr = ""
    working: ItemExpr = False
    progress: Progress | None = None
    tags: dict[str, ItemText] = {}
    evidence: list[ReasonRule] = []
    log: ContainerLog = msgspec.field(default_factory=ContainerLog)
    like: str = ""
    namespaces: str = ""


class OperatorLog(Part):
    """A log that is followed. With a `format` it is only a variable, and is read once for each `revision`."""

    pods: LookupName | list[LookupName]
    container: ItemText = ""
    when: Expr = True
    idle: bool = False
    since: Expr = ""
    for_each: Expr = ""
    match: dict[str, EachText] = {}
    part: list[str] = []
    errors: Pattern = ""
    ignore: Pattern = ""
    superseded_by: Pattern = ""
    final: bool = False
    quote: list[str] = []
    fields: dict[str, list[str]] = {}
    where: ItemExpr = True
    about: list[LookupName] = []
    reason: ItemText = "ErrorInLog"
    message: ItemText = ""
    patience: Patience = "default"
    bypassed: Expr = False
    tags: dict[str, ItemText] = {}
    format: Literal["zap", "text"] | None = None
    revision: Text = ""
    repeat: Expr = False
    like: str = ""

    @property
    def pod_lookups(self) -> list[str]:
        return [self.pods] if isinstance(self.pods, str) else self.pods


class PhaseSpec(Part):
    name: Text = ""
    own: list[str] = []
    when: Expr = True
    idle: bool = False
    until: Expr = ""
    description: Text = ""
    since: Expr = ""
    waits_on: list[LookupName] = []
    waits_for: Text = ""
    ends_with: list[LookupName] = []
    canceling: bool = False
    long: bool = False
    short: bool = False
    stall_after: Duration = ""
    queued_behind: list[LookupName] = []
    endless: str = ""
    frozen_after: Duration = ""
    slot: str | None = None


class About(Part):
    kind: str
    name: EachText
    api_version: str = ""
    namespace: EachText | None = None
    cluster: Role = ""
    what: str = ""
    unless_owner: bool = False
    shared: bool = False
    like: str = ""


class FromConditions(Part):
    """Which conditions are findings. A list that is left out matches all."""

    of: str = "owner"
    status: Literal["True", "False", "Unknown"] = "True"
    types: list[Word] = []
    categories: list[Word] = []
    except_: list[Word] = msgspec.field(default_factory=list, name="except")


class Rule(Part):
    reason: EachText
    message: EachText
    type: Literal["status", "check", "log", "stall"] = "status"
    for_each: Expr = ""
    when: EachExpr = True
    about: About | None = None
    slot: EachText = ""
    part: EachText = ""
    follows: EachText = ""
    twin: str = ""
    patience: Patience = ""
    since: EachExpr = ""
    until: EachExpr = ""
    quiet: Expr = False
    idle: bool = False
    hopeless: bool = False
    attempt: bool = False
    summary: EachExpr = False
    bypassed: Expr = False
    tags: dict[str, EachText] = {}
    from_conditions: FromConditions | None = None


class Parts(Part):
    """The pieces of an operation that succeed or fail on their own."""

    noun: str
    for_each: Expr
    name: EachText
    state: EachText
    doing: EachText = ""
    step: EachText = ""
    percent: EachExpr = ""
    start: EachExpr = ""
    end: EachExpr = ""
    alike: bool = False
    stall_after: EachText = ""
    since: EachExpr = ""
    waits_for: EachText = ""
    about: About | None = None
    slot: EachText = ""
    tags: dict[str, EachText] = {}


class Plan(Part):
    kind: Literal["PersistentVolumeClaim", "VolumeSnapshot"]
    name: Text
    spec: Expr
    when: Expr = True
    quiet: Expr = False


class ConditionRule(Part):
    type: str
    shows: Literal["progress", "checks", "causes"]
    when: Expr = True


class Schedule(Part):
    """When a recurring owner's runs are to begin."""

    cron: Text = ""
    seconds_first: bool = False
    time_zone: Text = ""
    next: Expr = ""
    last: Expr = ""
    last_run: Expr = ""
    gone: Text = ""
    kept_by: Text = ""
    others: Expr = ""


class RunOf(Part):
    """The plan of which the owner is one run."""

    kind: str
    name: Text
    api_version: str = ""
    namespace: Text | None = None


class ClaimSelector(Part):
    """A claim matches if it has all the labels and, where kinds are given, an ownerReference to one of them."""

    labels: dict[str, str] = {}
    owner_kinds: list[str] = []


class Data(Part):
    """Whose data the owner holds and, if it is a backup, what shows that a run copied a claim."""

    claims: Expr = ""
    namespaces: Expr = ""
    except_namespaces: Expr = ""
    skips: ItemText = ""
    reads: list[Literal["pods", "volume", "namespace"]] = []
    backup: Expr = False
    backup_kinds: list[str] = []
    copies: list[Expr] = []
    copied: ItemExpr = False
    copied_count: Expr = ""
    unverified: ItemText = ""
    only_copies_failed: Expr = False
    unknown: Text = ""
    expires: Expr = ""
    temporary_claims: list[ClaimSelector] = []
    api_groups: list[str] = []


class OwnerSpec(Part):
    api_version: str
    kind: str | list[str]
    active: Expr
    labels: dict[str, str] = {}
    select: Expr = True
    logger: str = ""
    failed: Expr = False
    partial: Expr = False
    canceled: Expr = False
    imported: Expr = False
    start: Expr = ""
    end: Expr = ""
    recurring: bool = False
    service: bool = False
    paused: Expr = False
    requested: Expr = False
    last_success: Expr = ""
    last_duration: Expr = ""
    schedule: Schedule | None = None
    runs: LookupName = ""
    run_of: RunOf | None = None
    parent: LookupName = ""
    data: Data | None = None
    progress: Progress | None = None
    parts: Parts | None = None
    operator: list[LookupName] = []
    phase: Text = ""
    phase_description: Text = ""
    phase_since: Expr = ""
    tags: dict[str, Text] = {}
    ignore_annotations: list[str] = []
    let: dict[str, Expr] = {}
    clusters: dict[Literal["source", "destination"], Side] = {}
    objects: dict[str, Lookup] = {}
    logs: dict[str, OperatorLog] = {}
    waits_on: list[LookupName] = []
    phases: list[PhaseSpec] = []
    evidence: list[ReasonRule] = []
    findings: list[Rule] = []
    plans: list[Plan] = []
    conditions: list[ConditionRule] = []
    like: str = ""
    fields: dict[str, str] = {}
    checks: dict[str, Rule] = {}


class Common(Part):
    """What every owner of the profile has, unless it has its own of the same name."""

    fields: dict[str, str] = {}
    let: dict[str, Expr] = {}
    clusters: dict[Literal["source", "destination"], Side] = {}
    objects: dict[str, Lookup] = {}


class Profile(Part):
    version: Literal[1]
    name: Annotated[str, msgspec.Meta(pattern="^[a-z][a-z0-9-]{0,62}$")]
    owners: Annotated[list[OwnerSpec], msgspec.Meta(min_length=1)]
    description: str = ""
    common: Common = msgspec.field(default_factory=Common)
