"""Steps of the machine's clock, on clocks that the test moves."""

import pytest

from eventwatch.cluster.clock import SteadyClock


class Machine:
    def __init__(self):
        self.wall, self.uptime = 1_800_000_000, 5
        self.clock = SteadyClock(lambda: self.wall, lambda: self.uptime)

    def after(self, seconds, step=0):
        self.wall += seconds + step
        self.uptime += seconds
        return self.clock()


def test_a_step_back_hardly_delays_a_timer_and_is_caught_up_with(caplog):
    machine = Machine()
    began = machine.after(0)
    assert machine.after(60, step=-3600) - began == pytest.approx(54)
    assert machine.after(60) - began == pytest.approx(108)
    assert machine.after(36_000) == machine.wall
    assert ["went back" in message for message in caplog.messages] == [True]


def test_a_step_forward_is_followed_at_once(caplog):
    machine = Machine()
    assert machine.after(1, step=3600) == machine.wall
    assert machine.after(1) == machine.wall
    assert not caplog.messages
