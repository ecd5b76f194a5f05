import http.client
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks import harness


def test_real_photographs_get_grades_and_an_overlay(
    url, visit, upload, download, data, grader, rows
):
    paths = [data / f"uwf_colour/tumour/image_{number}.jpg" for number in (1610, 1723)]
    page = visit(url)
    upload(page, {path.name: path.read_bytes() for path in paths})
    expect(page.locator(".wg-card")).to_have_count(5)
    expect(page.locator(".wg-verdict b")).to_have_text("Keep")
    expect(page.locator("img.heat")).to_be_visible()
    page.get_by_role("button", name="1:1").click()
    expect(page.locator("img.photo")).to_have_js_property("naturalWidth", 3900)
    expect(page.locator("img.photo")).to_have_css("width", "3900px")
    expect(page.locator(".tiles button")).to_have_count(2)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".wg-verdict b")).to_have_text("Retake")
    page.get_by_role("button", name="Beside original").click()
    expect(page.locator(".pane")).to_have_count(2)
    assert Image.open(download(page, "PNG")).format == "PNG"
    assert [int(row["final"]) for row in rows(download(page, "Grades as CSV"))] == [
        grader.grade(p)["final"].level for p in paths
    ]
    page.reload()
    expect(page.get_by_text("2 of 2 · image_1723.jpg")).to_be_visible()


def test_the_examples_sort_filter_and_lead_to_the_model_card(url, visit):
    page = visit(url)
    page.get_by_text("Try drawn examples").click()
    expect(page.locator(".tiles .note")).to_contain_text(["synthetic"] * 6)
    page.get_by_role("button", name="Retake", exact=True).click()
    expect(page.locator(".tiles .label.good")).to_have_count(0)
    expect(page.locator(".tiles .label.bad").first).to_be_visible()
    page.get_by_text("Model card").click()
    expect(page.get_by_role("dialog")).to_contain_text("model-labelled")


def test_two_browsers_see_only_their_own_and_names_stay_text(url, visit, upload, drawn):
    names = ("![x](x.png) **one** <b>.jpg", "two.jpg")
    pages = [visit(url) for _ in names]
    for page, name, file in zip(pages, names, (drawn(), drawn(blur=0.005)), strict=True):
        upload(page, {name: file})
    for page, name, verdict in zip(pages, names, ("Keep", "Retake"), strict=True):
        expect(page.locator(".wg-title")).to_have_text(f"1 of 1 · {name}")
        expect(page.locator(".wg-verdict b")).to_have_text(verdict)


def test_a_refusal_can_be_overruled(url, visit, upload, data):
    page = visit(url)
    upload(page, {"narrow.jpg": (data / "deepdrid/images/1_l1.jpg").read_bytes()})
    expect(page.locator(".wg-verdict b")).to_have_text("Not ultra-widefield")
    page.get_by_role("combobox", name="Kind of picture").click()
    page.get_by_role("option", name="Grade it as: photograph").click()
    expect(page.locator(".wg-card")).to_have_count(5)


def test_the_folder_browser_stays_in_its_root(url, visit):
    page = visit(url)
    page.get_by_text("Browse the server").click()
    expect(
        page.get_by_role("dialog").get_by_role("button", name="Up", exact=False).first
    ).to_be_disabled()
    page.get_by_text("Add this folder").click()
    expect(page.locator(".wg-title")).to_have_text("1 of 1 · today/inside.jpg")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/", {"Host": "clinic.invalid"}, 403),
        ("/_stcore/health", {"Origin": "http://clinic.invalid"}, 403),
        ("/images/guess/0/full", {}, 404),
    ],
)
def test_the_server_answers_only_its_own_pages(url, path, headers, status):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("GET", path, headers=headers)
    assert connection.getresponse().status == status


def test_the_wheel_serves_a_deep_link_and_grades_outside_the_checkout(
    tmp_path, visit, upload, drawn
):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    tops = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert tops == {"iqa_core", "widegrade_dashboard"}
    # `python -m` looks in the working folder first, so this runs the wheel's files.
    with harness.dashboard(tmp_path / "workspace", cwd=tmp_path / "site") as url:
        page = visit(f"{url}/grade")
        upload(page, {"eye.jpg": drawn()})
        expect(page.locator("img.heat")).to_be_visible()
