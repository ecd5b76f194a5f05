import io
import os
import time

import pytest
from PIL import Image

from iqa_core import Policy
from iqa_core.images.arrivals import Arrivals
from iqa_core.session.shots import Settings
from iqa_core.workspace import capture
from iqa_core.workspace.collection import Collection
from iqa_core.workspace.jobs import Job


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def watch(store, grader, drawn, tmp_path):
    (tmp_path / "yesterday.jpg").write_bytes(drawn())
    os.utime(tmp_path / "yesterday.jpg", (0, time.time() - 86400))
    watch = capture.Watch(Collection.of_folder(store, capture.PURPOSE, tmp_path), tmp_path)
    job = Job(lambda progress: watch.run(lambda: grader, progress))
    until(lambda: watch.ready)

    def export(name, content):
        takes = watch.takes
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
        until(lambda: watch.takes > takes)
        return capture.latest(watch.collection, grader.card.model_id, Settings(), Policy())

    watch.export = export
    yield watch
    job.stop()
    job.wait()
    assert job.error == ""


def as_tiff(jpeg):
    stream = io.BytesIO()
    Image.open(io.BytesIO(jpeg)).save(stream, "TIFF")
    return stream.getvalue()


@pytest.mark.parametrize(("convert", "padded"), [(bytes, False), (bytes, True), (as_tiff, True)])
def test_a_file_being_written_is_waited_for(watch, drawn, convert, padded):
    whole = convert(drawn())
    (watch.folder / "new").write_bytes(whole[: len(whole) // 2].ljust(len(whole) * padded, b"\0"))
    until(lambda: watch.receiving)
    assert watch.takes == 0
    latest = watch.export("new", whole)
    assert (latest.take.assessment["final"].level, len(latest.entries), watch.receiving) == (
        4,
        1,
        False,
    )


def test_a_file_that_stays_broken_is_named_in_the_end(watch, drawn, monkeypatch):
    monkeypatch.setattr(capture, "PATIENCE_S", 0.3)
    assert "truncated" in watch.export("a.jpg", drawn()[:3000]).take.assessment.message
    assert [e.assessment.status for e in watch.export("a.jpg", drawn()).entries.values()] == [
        "graded"
    ]


def test_the_previous_take_is_never_another_patients(watch, drawn):
    watch.export("7-20200101@100000-R1.jpg", drawn(blur=0.005))
    assert watch.export("7-20200101@100030-R2.jpg", drawn()).previous.title.endswith("R1.jpg")
    assert watch.export("new folder/8-20200101@100200-R1.jpg", drawn(seed=2)).previous is None


def test_an_angiogram_shows_what_is_covered_so_far(watch, drawn):
    watch.export("7-20200101@100000-R1.jpg", drawn(dye_s=45))
    session = watch.export("7-20200101@100200-L1.jpg", drawn(dye_s=150, blur=0.009)).session
    assert [(slot.eye, slot.phase, pick.frame.shot.gradable) for slot, pick in session.picks] == [
        ("R", "early", True),
        ("L", "mid", False),
    ]


def test_a_file_arrives_once_it_stands_still_and_under_its_last_name(tmp_path):
    arrivals = Arrivals(tmp_path)
    (tmp_path / "a.jpg.part").write_text("x")
    assert arrivals.poll() + arrivals.poll() == []
    (tmp_path / "a.jpg.part").rename(tmp_path / "a.jpg")
    assert [arrivals.poll() for _ in range(3)] == [[], [tmp_path / "a.jpg"], []]
