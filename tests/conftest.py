import csv
import io

import pytest
from hypothesis import settings

from benchmarks import harness
from iqa_core import Grader
from iqa_core.cli import main
from iqa_core.images.drawn import DrawnEye
from iqa_core.images.previews import jpeg_bytes
from iqa_core.workspace.store import Store

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_workspace(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WIDEGRADE_WORKSPACE", str(tmp_path_factory.mktemp("workspace")))


@pytest.fixture
def store():
    store = Store()
    yield store
    store.close()


@pytest.fixture(scope="session")
def grader():
    return Grader()


@pytest.fixture(scope="session")
def drawn():
    """A drawn eye's JPEG file."""
    files = {}

    def draw(**options):
        eye = DrawnEye(**{"width": 1000} | options)
        if eye not in files:
            files[eye] = jpeg_bytes(eye.draw(), quality=95)
        return files[eye]

    return draw


@pytest.fixture(scope="session")
def data():
    return harness.data_folder() or pytest.skip("WIDEGRADE_DATA does not name the real data")


@pytest.fixture
def widegrade(capsys):
    """Runs the command. Gives its exit status, output and errors."""

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def rows():
    def parse(table):
        text = table if isinstance(table, str) else table.read_text("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    return parse
