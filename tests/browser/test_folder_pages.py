import shutil
import zipfile

from playwright.sync_api import expect

from benchmarks import harness


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_a_library_outlives_a_kill_and_leads_from_a_bar_to_an_image(
    visit, site, download, rows, recorded, tmp_path
):
    options = (tmp_path / "workspace", "--images", str(site.images))
    with harness.dashboard(*options, env=recorded) as url:
        page = visit(f"{url}/library")
        page.get_by_text("Grade this folder").click()
        expect(page.locator(".tiles button").first).to_be_visible()
        page.goto("about:blank")
    with harness.dashboard(*options, env=recorded) as url:
        page = visit(f"{url}/library")
        expect(page.get_by_text("1 to 40 of 40")).to_be_visible()
        expect(page.get_by_text("Look for changes")).to_be_visible()
        page.get_by_role("radio", name="Thresholds").click()
        choose(page, "Posterior pole", "4")
        expect(page.get_by_text("Why the others fail")).to_be_visible()
        passing = rows(download(page, "List of those that pass (CSV)"))
        assert {row["posterior_pole"] for row in passing} == {"4"}
        expect(page.get_by_text(f"{len(passing)} of 40 pass")).to_be_visible()
        assert len(
            zipfile.ZipFile(download(page, "Copies of those that pass (zip)")).namelist()
        ) == len(passing)
        page.locator(".barlayer .point").first.click(force=True)
        expect(page.locator(".tiles button")).to_have_count(40 - len(passing))
        page.locator(".tiles button").first.click()
        expect(page.locator("img.heat")).to_be_visible()
        page.reload()
        expect(page.locator(".wg-title")).to_contain_text(f"1 of {40 - len(passing)} · eye")


def test_the_photographer_sees_each_take(visit, drawn, recorded, tmp_path):
    camera = tmp_path / "camera"
    camera.mkdir()
    with harness.dashboard(tmp_path / "workspace", "--images", str(camera), env=recorded) as url:
        page = visit(f"{url}/capture")
        page.get_by_text("Watch this folder").click()
        expect(page.get_by_text("● Watching")).to_be_visible()
        (camera / "7-20200101@100000-R1.jpg").write_bytes(drawn(lid=0.55))
        expect(page.locator(".wg-banner")).to_contain_text("RETAKE")
        expect(page.locator(".wg-banner")).to_contain_text("Hold the lids")
        (camera / "7-20200101@100100-R2.jpg").write_bytes(drawn()[:5000])
        expect(page.get_by_text("being written")).to_be_visible()
        (camera / "7-20200101@100100-R2.jpg").write_bytes(drawn())
        expect(page.locator(".wg-banner b")).to_have_text("✓ KEEP")
        expect(page.locator(".tiles .label")).to_contain_text(
            ["This take: Keep", "Previous take: Retake"]
        )
        (camera / "7-20200101@100200-R3 <b>**x**.jpg").write_bytes(drawn(dye_s=45))
        expect(page.locator(".wg-coverage td.good")).to_have_count(1)
        expect(page.locator(".wg-banner small")).to_contain_text("<b>**x**.jpg")
        shutil.rmtree(camera)
        expect(page.get_by_text("cannot be reached")).to_be_visible()
