"""The base of every error whose message is written for a user."""


class WidegradeError(Exception):
    """The message names the thing at fault and what is needed. Show it; never log it."""
