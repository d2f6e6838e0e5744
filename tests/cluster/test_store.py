"""The stores: an index finds and wakes exactly what matches, and dropped events are never dropped unnoticed."""

from hypothesis import given, settings
from hypothesis import strategies as st

from eventwatch.kinds.registry import from_plain
from eventwatch.kinds.rules import POD
from eventwatch.model.events import Occurrence
from eventwatch.model.objects import LOCAL, Cluster, Obj
from eventwatch.model.view import Query, Unknown
from eventwatch.store.events import EventStore
from eventwatch.store.memory import Asked, MemorySource

WARNING = Occurrence(True, "FailedMount", "no such volume", 1, 10, 10, 10)


def flooded() -> EventStore:
    store = EventStore(10_000)
    store.pin("awaited")
    for subject in ["awaited", *map(str, range(1000))]:
        store.add(subject, WARNING)
    return store


def test_a_flood_costs_only_the_oldest_events_of_bystanders():
    store = flooded()
    kept = [number for number in range(1000) if store.summaries(str(number))]
    assert 0 < len(kept) < 20
    assert kept == list(range(1000 - len(kept), 1000))
    assert all(store.may_have_lost(str(number)) for number in range(1000 - len(kept)))
    assert store.summaries("awaited")
    assert not store.may_have_lost("awaited")


def test_a_loss_is_remembered_for_one_whole_period_and_not_for_ever():
    store = flooded()
    store.age_marks()
    assert store.may_have_lost("0")
    store.age_marks()
    assert not store.may_have_lost("0")


def test_one_object_with_endless_reasons_keeps_its_warnings():
    store = flooded()
    for number in range(1000):
        store.add("awaited", Occurrence(False, f"Step{number}", "", 1, 20, 20, 20))
    assert len(store.summaries("awaited")) < 100
    assert (True, "FailedMount") in store.summaries("awaited")


def pod(namespace="a", name="a", labels=None, owner="", node=""):
    metadata = {"namespace": namespace, "name": name, "uid": f"{namespace}/{name}", "labels": labels or {}}
    metadata["ownerReferences"] = [{"uid": owner}] if owner else []
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node}}


WORD, MAYBE = st.sampled_from("ab"), st.sampled_from(["", "a", "b"])
PODS = st.builds(pod, WORD, WORD, st.dictionaries(WORD, MAYBE), MAYBE, MAYBE)
QUERIES = st.builds(
    Query,
    st.just(LOCAL),
    st.just(POD),
    MAYBE,
    MAYBE,
    MAYBE,
    st.dictionaries(WORD, st.none() | MAYBE).map(lambda labels: tuple(labels.items())),
    st.just(False),
    st.lists(st.tuples(st.just("spec.nodeName"), st.lists(MAYBE, max_size=3).map(tuple)), max_size=1).map(tuple),
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(PODS), st.lists(QUERIES, min_size=1), st.lists(st.tuples(PODS, st.booleans()), min_size=1))
def test_the_indexes_find_and_wake_just_what_a_scan_would(first, queries, changes):
    source, woken, present = MemorySource(lambda: 0), set(), {}
    for manifest in first:
        source.local.put(manifest)
        present[manifest["metadata"]["uid"]] = from_plain(manifest)
    views = {query: source.view(lambda query=query: woken.add(query)) for query in queries}
    for manifest, deleted in changes:
        for query, view in views.items():
            with view:
                assert view.find(query) == [obj for _, obj in sorted(present.items()) if query.matches(obj)]
        woken.clear()
        obj = from_plain(manifest)
        before = present.pop(obj.metadata.uid, None)
        present |= {} if deleted else {obj.metadata.uid: obj}
        source.local.put(manifest, deleted=deleted)
        states = [each for each in (before, obj) if each] if deleted or before != obj else []
        assert woken == {query for query in queries if any(map(query.matches, states))}
    for view in views.values():
        view.release()
    assert source.local.in_demand() == []


def test_a_look_up_and_a_change_do_not_look_at_other_objects_or_queries(monkeypatch):
    source, woken = MemorySource(lambda: 0), []
    queries = [
        Query(LOCAL, POD, "a", labels=(("app", None),), fields=(("spec.nodeName", (f"{n}",)),)) for n in range(200)
    ]
    views = [source.view(lambda n=n: woken.append(n)) for n in range(200)]
    for n in range(200):
        source.local.put(pod(name=f"agent-{n}", labels={"app": "agent"}, node=f"{n}"))
    for query, view in zip(queries, views, strict=True):
        view.find(query)
    looked_at, text_at = [], Obj.text_at
    monkeypatch.setattr(Obj, "text_at", lambda obj, path: looked_at.append(obj) or text_at(obj, path))
    source.local.put(pod(name="agent-7", labels={"app": "changed"}, node="7"))
    assert [obj.metadata.name for obj in views[9].find(queries[9])] == ["agent-9"]
    assert set(woken) == {7}
    assert 0 < len(looked_at) < 10


def test_what_is_unreadable_is_not_empty_and_is_told_afterwards():
    source, woken = MemorySource(lambda: 0), []
    source.local.set_state(POD, Unknown.UNREADABLE, "b")
    view = source.view(lambda: woken.append(True))
    answers = [view.find(Query(LOCAL, POD, namespace)) for namespace in ("a", "b", "")]
    assert answers == [[], Unknown.UNREADABLE, Unknown.UNREADABLE]
    assert view.find(Query(Cluster("east"), POD, "a", optional=True)) is Unknown.UNREADABLE
    assert source.unanswered == [Asked("host", POD, "b"), Asked("host", POD, "")]
    source.local.set_state(POD, None, "b")
    assert woken
    assert view.find(Query(LOCAL, POD, "b")) == []


def test_room_for_a_backlog_is_bounded_and_is_given_back():
    def kept_of_a_flood(store):
        for subject in map(str, range(1000)):
            store.add(subject, WARNING)
        return sum(bool(store.summaries(str(number))) for number in range(1000))

    usual, store = kept_of_a_flood(EventStore(10_000)), EventStore(10_000)
    store.make_room(1_000_000)
    store.make_room(1)
    assert 15 * usual < kept_of_a_flood(store) < 17 * usual
    assert not store.may_have_lost("900")
    store.give_back_room()
    assert sum(bool(store.summaries(str(number))) for number in range(1000)) == usual
    assert store.may_have_lost("900")
