import os
import subprocess
import sys

import pytest
from PIL import Image

from iqa_core.workspace import results


@pytest.fixture
def folder(tmp_path, drawn, monkeypatch):
    (tmp_path / "in/眼底").mkdir(parents=True)
    files = {
        "眼底/eye.jpg": drawn(),
        "eye.png": drawn(blur=0.005),
        "no extension": drawn(dye_s=60),
        "cut.jpg": drawn()[:9000],
        "empty.tif": b"",
        "Thumbs.db": b"\xd0\xcf",
        "notes.txt": b"",
    }
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "in"


def test_bad_files_get_rows_and_other_files_are_counted(folder, widegrade, rows):
    status, out, errors = widegrade("grade", "in")
    table = {row["path"].replace("\\", "/"): row for row in rows(out)}
    assert status == 1
    assert {path: row["status"] for path, row in table.items()} == {
        **dict.fromkeys(["in/眼底/eye.jpg", "in/eye.png", "in/no extension"], "graded"),
        **dict.fromkeys(["in/cut.jpg", "in/empty.tif"], "unreadable"),
    }
    assert "truncated" in table["in/cut.jpg"]["message"]
    assert table["in/no extension"]["angio_grade"] in ("good", "best")
    assert "2 other files passed over" in errors
    assert "eye" not in errors


def test_overlays_of_namesakes_do_not_overwrite_each_other(folder, widegrade):
    widegrade("grade", "in/eye.png", "in/眼底", "--explain", "maps", "--out", "grades.csv")
    overlays = list(folder.with_name("maps").iterdir())
    assert len(overlays) == 10
    assert {Image.open(path).size for path in overlays} == {(1000, 788)}


def test_a_second_run_grades_only_what_changed(folder, widegrade, drawn, monkeypatch):
    first = widegrade("grade", "in/eye.png")[1]
    graded, grade_file = [], results.grade_file
    monkeypatch.setattr(
        results, "grade_file", lambda *a, **k: graded.append(1) or grade_file(*a, **k)
    )
    assert (widegrade("grade", "in/eye.png")[1], graded) == (first, [])
    (folder / "eye.png").write_bytes(drawn())
    assert widegrade("grade", "in/eye.png")[1] != first


def test_a_name_that_is_a_formula_stays_text(folder, widegrade, drawn, rows):
    folder.with_name("=1+1.jpg").write_bytes(drawn())
    assert rows(widegrade("grade", "=1+1.jpg")[1])[0]["path"] == "'=1+1.jpg"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["grade", "missing"], "does not exist"),
        (["grade", "in", "--out", "in/no extension"], "names a folder or an image"),
        (["grade", "in", "--model", "in"], "no card.json"),
        (["--workspace", "in/eye.png", "grade", "in"], "workspace"),
        (["--host", "192.0.2.1"], "needs sign-in"),
    ],
)
def test_a_wrong_call_exits_with_2_and_changes_nothing(folder, widegrade, arguments, cause):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    status, _, errors = widegrade(*arguments)
    assert status == 2
    assert cause in errors
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe_as_out_is_written_to_and_not_replaced(folder, widegrade):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    widegrade("grade", "in/eye.png", "--out", "pipe")
    assert os.read(reader, 10) == b"path,frame"
    os.close(reader)


def test_help_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "iqa_core", "--help"],
        capture_output=True,
        text=True,
    )
    assert "grade" in ran.stdout
    assert "numpy" not in ran.stderr


def test_all_real_photographs_grade(data, widegrade, rows):
    status, out, _ = widegrade("grade", data / "uwf_colour")
    assert status == 0
    assert [(row["status"], row["kind"]) for row in rows(out)] == [("graded", "colour")] * 152
