"""An annotation that an operator rewrites at every reconcile wakes nobody."""

import msgspec

from eventwatch.kinds.registry import decoder
from eventwatch.model.objects import Kind
from eventwatch.store.objects import Cache


def test_not_even_the_first_write_of_an_ignored_annotation_is_a_change():
    heard = []
    cache = Cache(decoder(Kind("example.com/v1", "Copy"), ["touch"]), lambda _, obj, __: heard.append(obj.status))
    for second, annotations, phase in ((1, {}, "New"), (2, {"touch": "a"}, "New"), (3, {"touch": "b"}, "Done")):
        writes = [{"time": f"2026-01-01T00:00:0{second}Z"}]
        metadata = {"name": "copy", "uid": "1", "annotations": annotations, "managedFields": writes}
        cache.changed(msgspec.Raw(msgspec.json.encode({"metadata": metadata, "status": {"phase": phase}})), False)
    assert heard == [{"phase": "New"}, {"phase": "Done"}]
