from hypothesis import given, settings
from hypothesis import strategies as st

from eventwatch.model.events import Event, EventSummary, Occurrence

MESSAGES = ["no", "denied", "timed out", "volume is in use", "the server refused the mount"]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(MESSAGES), min_size=1, max_size=8), st.randoms(use_true_random=False))
def test_a_fold_is_the_same_in_whatever_order_and_however_often_events_arrive(messages, random):
    sightings = [Occurrence(True, "Failed", text, 1, 100 - n, 200 + n, 200 + n) for n, text in enumerate(messages)]
    arrivals = sightings + random.sample(sightings, len(sightings) // 2)
    random.shuffle(arrivals)
    summary = EventSummary(arrivals[0], arrivals[0].first)
    for occurrence in arrivals[1:]:
        summary.add(occurrence)
    assert (summary.newest, summary.first) == (sightings[-1], sightings[-1].first)
    assert summary.longest_other(messages[-1]) == max(set(messages) - {messages[-1]}, key=len, default="")


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(MESSAGES[:4]), min_size=2, max_size=8), st.randoms(use_true_random=False))
def test_a_summary_knows_when_each_of_its_last_messages_came_and_went(messages, random):
    arrivals = [Occurrence(True, "Failed", text, 1, n, n, n) for n, text in enumerate(messages)]
    random.shuffle(arrivals)
    summary = EventSummary(arrivals[0], arrivals[0].first)
    for occurrence in arrivals[1:]:
        summary.add(occurrence)
    times = {text: [n for n, each in enumerate(messages) if each == text] for text in messages}
    expected = {(text, each[0], each[-1]) for text, each in times.items()} if len(times) > 1 else set()
    assert set(summary.spans) == expected


def test_an_event_with_no_fields_at_all_is_dated_by_its_arrival():
    assert Occurrence.of(Event(), 1000) == Occurrence(False, "Unknown", "", 1, 1000, 1000, 1000)


def test_an_event_whose_writer_shifted_its_arguments_is_put_right():
    occurrence = Occurrence.of(Event(action="DeletingStuckPod", reason="Pod got stuck after a crash"), 1000)
    assert (occurrence.reason, occurrence.message) == ("DeletingStuckPod", "Pod got stuck after a crash")
