"""A failure of the demo that is not the user's mistake, so it ends with a plain message and exit code 1."""


class DemoError(Exception):
    pass
