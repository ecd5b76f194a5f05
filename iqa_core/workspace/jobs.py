"""Background jobs. They belong to the server, so they outlive the page that started them."""

from __future__ import annotations

import logging
import threading
import time
import traceback
from collections.abc import Callable

from iqa_core.errors import USER_ERRORS

_LOG = logging.getLogger(__name__)


class JobStoppedError(Exception):
    """Raised inside a job, at its next step, after a request to stop."""


def log_failure(error: BaseException) -> None:
    """Logs an error's kind and place. Its message could quote a patient's name or a file's."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _LOG.error("%s\n%s", type(error).__name__, frames)


class Progress:
    def __init__(self) -> None:
        self.done = 0
        self.total = 0
        self.stop_requested = False
        self._started = time.monotonic()

    def expect(self, more: int) -> None:
        self.total = self.done + more

    def advance(self) -> None:
        self.done += 1
        if self.stop_requested:
            raise JobStoppedError

    @property
    def time_left_s(self) -> float | None:
        if not self.done:
            return None
        return (time.monotonic() - self._started) / self.done * (self.total - self.done)


class Job:
    def __init__(self, work: Callable[[Progress], None]) -> None:
        self.progress = Progress()
        self.error = ""
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def interrupted(self) -> bool:
        return bool(self.error) or self.progress.stop_requested

    def stop(self) -> None:
        self.progress.stop_requested = True

    def wait(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _run(self, work: Callable[[Progress], None]) -> None:
        try:
            work(self.progress)
        except JobStoppedError:
            pass
        except USER_ERRORS as error:
            self.error = str(error)
        except Exception as error:
            log_failure(error)
            self.error = f"The work stopped on an unexpected {type(error).__name__}."


class Jobs:
    """At most one running job for each key."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def find(self, key: str) -> Job | None:
        return self._jobs.get(key)

    def start(self, key: str, work: Callable[[Progress], None]) -> Job:
        with self._lock:
            self._jobs = {k: job for k, job in self._jobs.items() if job.running or job.interrupted}
            if key not in self._jobs or not self._jobs[key].running:
                self._jobs[key] = Job(work)
            return self._jobs[key]

    def stop_all(self) -> None:
        jobs = list(self._jobs.values())
        for job in jobs:
            job.stop()
        for job in jobs:
            job.wait()
