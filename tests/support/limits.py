"""How long a test waits for something that must happen. Only a failing test uses it up, so it suits a busy machine."""

WAIT_SECONDS = 90
