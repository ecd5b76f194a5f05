"""The errors whose message is written for a user. Show it; never log it."""

import warnings

from iqa_core.images.errors import InputError


class WidegradeError(Exception):
    """The message names the thing at fault and what is needed."""


USER_ERRORS = (WidegradeError, InputError)


def hush_libraries() -> None:
    """These libraries' warnings quote names and header values, which identify patients."""
    warnings.filterwarnings("ignore", module=r"(pydicom|highdicom|PIL|openpyxl)(\.|$)")
