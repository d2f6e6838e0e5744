"""Which of the event loop's complaints reach stderr."""

import asyncio
import socket

import pytest
import uvloop

from eventwatch.daemon.run import is_about_a_lost_connection


def test_only_a_write_to_a_connection_that_is_gone_is_left_out():
    async def write_after_the_end():
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        transport = writer.transport
        theirs.close()
        await reader.read()
        transport.close()
        await writer.wait_closed()
        with pytest.raises(RuntimeError) as raised:
            transport.write(b"alert")
        return {"message": "Fatal error on SSL protocol", "transport": transport, "exception": raised.value}

    context = uvloop.run(write_after_the_end())
    assert is_about_a_lost_connection(context)
    assert not is_about_a_lost_connection(context | {"exception": RuntimeError("another fault")})
    assert not is_about_a_lost_connection({"message": "Exception in callback", "exception": context["exception"]})


@pytest.mark.parametrize(("error", "left_out"), [(ConnectionResetError(), True), (KeyError("planted"), False)])
def test_of_the_errors_that_nobody_awaited_only_a_reset_connection_is_left_out(error, left_out):
    context = {"message": "Future exception was never retrieved", "future": object(), "exception": error}
    assert is_about_a_lost_connection(context) is left_out
