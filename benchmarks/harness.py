"""A dashboard on loopback and a browser to drive it, for benchmarks and browser tests."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

WIDEGRADE = (sys.executable, "-m", "iqa_core")


def chromium_path() -> str | None:
    return os.environ.get("WIDEGRADE_CHROMIUM") or shutil.which("chromium")


def data_folder() -> Path | None:
    folder = os.environ.get("WIDEGRADE_DATA")
    return Path(folder) if folder and Path(folder, "uwf_manifest.csv").is_file() else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: Sequence[str], port: int, **popen: Any) -> Iterator[str]:
    """Gives a server's URL. It is killed at the end, as a power cut would."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **popen) as server:
        try:
            for _ in range(2400):
                if server.poll() is not None:
                    raise RuntimeError("The server did not start.")
                with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                    break
                time.sleep(0.025)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def dashboard(
    workspace: Path, *options: str, port: int = 0, **popen: Any
) -> AbstractContextManager[str]:
    port = port or free_port()
    place = ("--port", str(port), "--workspace", str(workspace))
    return serving([*WIDEGRADE, "--no-browser", *place, *options], port, **popen)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=["--disable-gpu"])
