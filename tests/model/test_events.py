from hypothesis import given, settings
from hypothesis import strategies as st

from eventwatch.model.events import Event, Fold, Sighting

MESSAGES = ["no", "denied", "timed out", "volume is in use", "the server refused the mount"]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(MESSAGES), min_size=1, max_size=8), st.randoms(use_true_random=False))
def test_a_fold_is_the_same_in_whatever_order_and_however_often_events_arrive(messages, random):
    sightings = [Sighting(True, "Failed", text, 1, 100 - n, 200 + n, 200 + n) for n, text in enumerate(messages)]
    arrivals = sightings + random.sample(sightings, len(sightings) // 2)
    random.shuffle(arrivals)
    fold = Fold(arrivals[0], arrivals[0].first)
    for sighting in arrivals[1:]:
        fold.add(sighting)
    assert (fold.newest, fold.first) == (sightings[-1], sightings[-1].first)
    assert fold.longest_other(messages[-1]) == max(set(messages) - {messages[-1]}, key=len, default="")


def test_an_event_with_no_fields_at_all_is_dated_by_its_arrival():
    assert Sighting.of(Event(), 1000) == Sighting(False, "Unknown", "", 1, 1000, 1000, 1000)


def test_an_event_whose_writer_shifted_its_arguments_is_put_right():
    sighting = Sighting.of(Event(action="DeletingStuckPod", reason="Pod got stuck after a crash"), 1000)
    assert (sighting.reason, sighting.message) == ("DeletingStuckPod", "Pod got stuck after a crash")
