"""The errors whose message is written for a user. Show it; never log it."""

from iqa_core.images.errors import InputError


class WidegradeError(Exception):
    """The message names the thing at fault and what is needed."""


USER_ERRORS = (WidegradeError, InputError)
