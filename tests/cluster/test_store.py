"""The store may drop the events of objects that nobody awaits, but never without knowing it."""

from eventwatch.model.events import Occurrence
from eventwatch.store.events import EventStore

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
