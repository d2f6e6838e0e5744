"""`explain --from`: finds the owners in files, and says what the files lack and how to collect it."""

from collections.abc import Iterator

from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, OperationState
from eventwatch.dump import advice
from eventwatch.dump.names import plural
from eventwatch.dump.source import DumpCluster
from eventwatch.dump.stray_logs import errors_in_stray_logs
from eventwatch.explain import owners
from eventwatch.explain.above import above_all
from eventwatch.explain.answer import Question, Survey, add_owners, fill
from eventwatch.explain.files import Files, note
from eventwatch.explain.kinds import by_precedence, follow_data_movers, refuse_if_ambiguous
from eventwatch.explain.kinds_in_files import kinds_in_files
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Kind, Obj
from eventwatch.model.text import listing
from eventwatch.model.view import Query
from eventwatch.profiles.catalog import BUILTIN, Catalog
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.store.memory import Asked, MemoryCluster


def survey_files(question: Question, files: Files, settings: Settings) -> Survey:
    local, catalog, namespaces = files.source.local, settings.catalog, question.namespaces or ("",)
    kinds = kinds_in_files(files.source.local, files.served, question.kind, catalog)
    if not question.kind:
        follow_data_movers(catalog, namespaces)
        kinds = list(catalog.by_kind)
    elif question.name:
        kinds = [kind for group in by_precedence(kinds, catalog) for kind in group]
    else:
        kinds = owners.listable(kinds, catalog)
    result = Survey(namespaces, list(catalog.by_kind), files.source.clock())
    places = [(kind, namespace) for kind in kinds for namespace in owners.namespaces_of(kind, namespaces, catalog)]
    held = [obj for place in places for obj in _held(local, *place)]
    unknown = [Asked(local.name, *place) for place in places if not _speaks_of(local, *place)]

    if question.name:
        named = [obj for obj in held if obj.metadata.name == question.name]
        first = next(iter(by_precedence([obj.type for obj in named], catalog)), [])
        refuse_if_ambiguous(first, question.name)
        named = [obj for obj in named if obj.type in first]
        with files.source.view(lambda: None) as view:
            found = [owner for obj in named for owner in owners.meant_by(obj, view, settings)]
            above = above_all(named if question.upward else [], view, settings, result.now)
        found += above
        result.above = frozenset(owner.obj.metadata.uid for owner in above)
        if named and not found and not files.source.unanswered:
            raise owners.no_run(named[0])
        if not named and files.passed_over:
            doubt = f"there is no {kinds[0].name} named {question.name} in what could be read of the files"
            raise UserError("\n".join([doubt, *files.passed_over]))
        if not named and (held or not unknown):
            where = f"in the files, {result.where}" if question.namespaces else "in the files"
            raise owners.not_found(kinds[0], question.name, where, held, elsewhere=False)
    else:
        chosen = (obj for obj in held if question.selector.matches(obj.metadata.labels))
        found = [owners.Owner(obj, profile) for obj in chosen if (profile := settings.profile_for(obj))]
        with files.source.view(lambda: None) as view:
            found += question.outside(view, kinds, namespaces, settings, optional=True)

    monitor = Monitor(files.source, question.settings(settings), release_watches_on_failure=False)
    monitored = add_owners(monitor, question, found)
    for _ in monitor.step(result.now):
        pass
    if files.serves_no_other and not question.kind:
        unknown = [each for each in unknown if each.kind in files.served]
    # A dump is made for one operator, so the lack of the others' kinds counts only where it has no owner at all.
    with_owners = {"", *(owner.obj.metadata.namespace for owner in found)} if found else set()
    with_owners |= set(namespaces) if with_owners - {"", *namespaces} else set()
    akin = _kinds_that_bear_on(monitor, recorded=files.recorded and not files.serves_no_other)
    lacking = [each for each in unknown if each.namespace not in with_owners or each.kind in akin]
    blind = [] if question.name and found else lacking
    profiles = [each for each in monitor.owners.values() if each.diagnosis and _is_unfinished(each.diagnosis)]
    unfinished = [(each.profile, each.obj.metadata.namespace) for each in profiles]
    unseen = errors_in_stray_logs(files.source, dict.fromkeys(profile for profile, _ in unfinished))
    unseen += _advice(files, [*blind, *files.source.unanswered], unfinished)
    if unseen and not found and not question.kind:
        unseen.insert(0, f"The files hold no operation {result.where}. A Job counts if it is named: job/NAME.")
    fill(result, monitor, question, monitored, unseen)
    if result.exit_code == 1:
        # With no finding, a log that only adds detail is not worth an exit code of 2.
        result.unseen += advice.logs_to_collect(files.source)
    if not question.name:
        result.unseen += [*files.passed_over, *_own_kinds_not_found(files, kinds, settings.catalog)]
    if not result.explanations and not result.unseen and unknown:
        silent = (each.kind for each in unknown if not _lies_elsewhere(local, each.kind, catalog))
        if names := list(dict.fromkeys(map(plural, silent))):
            note(f"The files say nothing of {listing(names, 30)}.")
    return result


def _kinds_that_bear_on(monitor: Monitor, *, recorded: bool) -> set[Kind]:
    """The kinds of owner whose lack counts beside the owners that were found.

    A failed run stands while it is its schedule's last. A recorder asks for all of a profile's kinds, so one that
    it lacks was refused.
    """
    owners = monitor.owners.values()
    failed = {each.obj.kind for each in owners if each.diagnosis and each.diagnosis.state is OperationState.FAILED}
    in_use = {each.profile.name for each in owners}

    def bears(profile: OwnerProfile) -> bool:
        runs = profile.spec.objects.get(profile.spec.runs)
        return profile.name in in_use and (recorded or bool(runs and runs.kind in failed))

    return {kind for profile in monitor.settings.catalog.owners if bears(profile) for kind in profile.kinds}


def _held(cluster: MemoryCluster, kind: Kind, namespace: str) -> list[Obj]:
    """Whether or not they are all that the cluster had."""
    return cluster.objects(kind).cache.find(Query(LOCAL, kind, namespace))


def _speaks_of(cluster: MemoryCluster, kind: Kind, namespace: str) -> bool:
    """With no namespace, the question is about those that the files have."""
    if not cluster.state_of(kind, namespace) or _held(cluster, kind, namespace):
        return True
    return not namespace and isinstance(cluster, DumpCluster) and cluster.coverage.mentions(kind)


def _lies_elsewhere(cluster: MemoryCluster, kind: Kind, catalog: Catalog) -> bool:
    """Its owners hold the data of other namespaces, as Velero's do, and have been read in their own."""
    reaches = any(each.spec.data and each.spec.data.namespaces != "" for each in catalog.by_kind.get(kind, ()))
    return reaches and _speaks_of(cluster, kind, "")


def _own_kinds_not_found(files: Files, kinds: list[Kind], catalog: Catalog) -> Iterator[str]:
    """A kind that is misspelt in a user's profile has no objects, which would read as a healthy cluster."""
    for profile in (each for each in catalog.profiles if each.path.parent != BUILTIN):
        for kind in dict.fromkeys(kind for owner in profile.owners for kind in owner.kinds if kind in kinds):
            if kind not in files.served:
                yield (
                    f"Profile {profile.name} watches {kind.name} in {kind.api_version}, and the files do not have that "
                    "kind. Check its spelling in the profile, and that its operator is installed."
                )


def _is_unfinished(diagnosis: Diagnosis) -> bool:
    return diagnosis.state is OperationState.ACTIVE or bool(diagnosis.findings) or not diagnosis.complete


def _advice(files: Files, lacking: list[Asked], unfinished: list[tuple[OwnerProfile, str]]) -> list[str]:
    if not files.recorded:
        return advice.what_to_collect(files.source, lacking, unfinished)
    return [advice.what_to_record(files.source, lacking)] if lacking else []
