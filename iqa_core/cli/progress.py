"""A progress bar on standard error, which names no file."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")


def with_progress(items: Iterable[_Item], total: int) -> Iterable[_Item]:
    return tqdm(items, total=total, unit="file", mininterval=0.2 if sys.stderr.isatty() else 5)
