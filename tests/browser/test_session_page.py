import zipfile

from playwright.sync_api import expect

from benchmarks import harness


def test_the_specialists_whole_task(tmp_path, visit, download, rows):
    with harness.dashboard(tmp_path) as url:
        page = visit(f"{url}/session")
        page.get_by_text("Try a drawn session").click()
        right, left = (page.locator(".tiles.board").nth(side) for side in (0, 1))
        expect(right.locator(".label")).to_contain_text(
            ["Transit", "Early · 0:32", "Mid · 2:05", "Late · 7:00"]
        )
        expect(left.locator("button").last).to_contain_text("No gradable frame")
        assert right.bounding_box()["x"] < left.bounding_box()["x"]

        page.get_by_role("button", name="Early beside late").first.click()
        expect(page.locator(".pane .caption")).to_contain_text(["Early", "Late"])
        page.get_by_role("button", name="1:1").click()
        expect(page.locator(".pane .status")).to_have_text(["100%", "100%"])
        page.keyboard.press("b")

        right.get_by_role("button", name="Mid").click()
        expect(page.locator(".wg-title")).to_contain_text("mid · 2:05")
        page.keyboard.press("ArrowRight")
        expect(page.locator(".wg-title")).to_contain_text("mid · 2:30")
        page.keyboard.press("p")
        expect(page.get_by_text("Picked. Your choice.")).to_be_visible()
        page.keyboard.press("b")

        point = page.locator(".scatterlayer .trace").first.locator(".point").nth(4)
        point.scroll_into_view_if_needed()
        point.hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text("0:32")
        point.click(force=True)
        expect(page.locator(".wg-title")).to_contain_text("early · 0:32")
        page.keyboard.press("x")
        expect(page.get_by_role("button", name="Put back")).to_be_visible()

    with harness.dashboard(tmp_path) as url:
        page = visit(f"{url}/session")
        page.get_by_text("Reopen earlier work").click()
        page.get_by_role("combobox", name="Earlier work").click()
        page.get_by_role("option").click()
        expect(page.locator(".tiles.board .label")).to_contain_text(["Early · 0:38", "Mid · 2:30"])
        with zipfile.ZipFile(download(page, "Export picks (zip)")) as export:
            picks = {
                (r["eye"], r["phase"]): r
                for r in rows(export.read("picks.csv").decode("utf-8-sig"))
            }
            assert (picks["R", "mid"]["elapsed_s"], picks["R", "mid"]["reason"]) == (
                "150.0",
                "Your choice.",
            )
            assert {"picks.pdf", "key-objects.dcm", picks["R", "mid"]["file"]} <= set(
                export.namelist()
            )
