"""The base of this package's errors, which stands alone as `images` imports nothing of ours."""


class InputError(ValueError):
    """The message names the cause, for a user."""
