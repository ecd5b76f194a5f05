import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "iqa_core"


@pytest.mark.parametrize(
    ("part", "may_import"),
    [
        ("images", set()),
        ("grading", {"errors", "files", "images", "recipes", "rubric"}),
        ("session", {"errors", "files", "grading", "images", "rubric", "spreadsheet"}),
        ("agreement", {"errors", "grading", "images", "rubric", "spreadsheet"}),
        (
            "training",
            {
                "agreement",
                "errors",
                "files",
                "grading",
                "images",
                "progress",
                "recipes",
                "rubric",
                "session",
            },
        ),
    ],
)
def test_data_runs_one_way(part, may_import):
    source = "".join(path.read_text("utf-8") for path in (PACKAGE / part).rglob("*.py"))
    assert set(re.findall(r"from iqa_core(?:\.| import )(\w+)", source)) - {part} <= may_import
    assert "streamlit" not in source
