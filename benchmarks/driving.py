"""Timing what a browser shows."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.timing import seconds


def appears(page: Page, selector: str) -> None:
    """Playwright's own waiting backs off to half a second, which would be most of a timing."""
    deadline = time.monotonic() + 300
    while not page.locator(selector).first.is_visible():
        if time.monotonic() > deadline:
            raise TimeoutError(selector)
        page.wait_for_timeout(25)


def until(page: Page, selector: str, act: Callable[[], object]) -> float:
    return seconds(act) + seconds(lambda: appears(page, selector))


def upload(page: Page, url: str, files: Sequence[Path], selector: str) -> float:
    page.goto(url)
    chooser = page.locator("input[type=file]").first
    chooser.wait_for(state="attached")
    page.wait_for_timeout(1500)
    return until(page, selector, lambda: chooser.set_input_files(files))
