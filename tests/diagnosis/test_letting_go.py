"""Once an operation is over, nothing is asked for on its behalf, so its watches can close."""

import pytest

from tests.support import served
from tests.support.builders import kubernetes as k
from tests.support.world import World


@pytest.mark.parametrize("end", [("Complete", "CompletionsReached"), ("Failed", "BackoffLimitExceeded")])
def test_an_operation_that_ends_with_an_open_finding_lets_go_of_its_objects(end):
    world, job = World(), k.job("copy", age=200)
    served.stage(world, {"objects": [job, k.pod(job, None, "copy")], "events": [k.warning("Pod/shop/copy")]})
    assert [line["findingState"] for line in world.wait(2)] == ["open"]
    served.stage(world, {"objects": [job | {"status": k.job_end(*end)}]})
    assert world.wait(40)
    assert world.source.local.in_demand() == []
