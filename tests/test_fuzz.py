import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")
@pytest.mark.parametrize(
    ("reader", "tries"),
    [
        ("images", 1500),
        ("names", 3000),
        ("tables", 200),
        ("rubrics", 1000),
        ("zips", 1500),
        ("cards", 100),
    ],
)
def test_damaged_input_gives_a_result_or_a_clear_refusal(reader, tries, tmp_path):
    command = [sys.executable, Path(__file__).with_name("fuzzing.py"), reader, tmp_path, str(tries)]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert ended.returncode == 0, ended.stderr[-3000:]
    assert int(ended.stdout) > 0  # or the damage is too heavy to reach the readers
