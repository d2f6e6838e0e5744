"""The one exception that reaches a user."""


class UserError(Exception):
    """A mistake in flags, files or set-up. The command prints the message and exits with 2."""
