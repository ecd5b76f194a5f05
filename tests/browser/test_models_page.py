from playwright.sync_api import expect

from benchmarks import harness


def test_a_researcher_trains_switches_and_switches_back(
    visit, upload, site, drawn, download, rows, recorded, tmp_path
):
    table = site.labels("page.csv", lambda n: {"final": (2, 2, 1, 0)[n % 4]})
    with harness.dashboard(tmp_path, "--images", str(site.images), env=recorded) as url:
        page = visit(f"{url}/models?view=Train")
        upload(page, {"graders.csv": table.read_bytes()})
        expect(page.get_by_text("Add the images at the left")).to_be_visible()
        page.get_by_text("Browse the server").click()
        page.get_by_text("Add this folder").click()
        page.get_by_label("Name of the new model").fill("Our ![x](x.png) site")
        page.get_by_test_id("stForm").get_by_role("button", name="Train").click()
        page.get_by_role("button", name="Use this").click(timeout=240_000)
        expect(page.locator(".scatterlayer .trace")).to_have_count(2)
        expect(page.locator(".wg-plain b").last).to_contain_text("our_x_x_png_site-")

        clinician = visit(url)
        upload(clinician, {"eye.jpg": drawn()})
        expect(clinician.locator(".wg-verdict b")).to_have_text("Retake")
        expect(clinician.locator("img.heat")).to_be_visible()
        assert rows(download(clinician, "Grades as CSV"))[0]["model"].startswith("our_")
        page.get_by_role("button", name="Use this").click()
        expect(
            page.get_by_role("button", name="In use")
            .or_(page.get_by_role("button", name="Use this"))
            .first
        ).to_contain_text("In use")
        clinician.reload()
        expect(clinician.locator(".wg-verdict b")).to_have_text("Keep")
