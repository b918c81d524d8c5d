import re

from gardenpath.cli.main import main
from playwright.sync_api import expect
from running import ROOT, in_process, result_folder

HOSTILE = "</script><i id=x>`a`"


def test_a_report_draws_offline_and_keeps_text_as_text(browser, tmp_path, tiny_folder):
    sheet = (ROOT / "data_csv/examples/reading.csv").read_text("utf-8")
    (tmp_path / "reading.csv").write_text(sheet.replace("absent", HOSTILE), "utf-8")
    given = {"model": tiny_folder, "stimuli": "reading.csv", "factors": "verb,comma"}
    in_process(tmp_path, [["behavior", given]])  # like plain papermill, it leaves no notebook there
    report = tmp_path / "sent" / "report.html"
    assert main(["report", str(result_folder(tmp_path, "behavior")), "-o", str(report)]) == 0

    page, outside = browser.new_page(), []
    page.route(re.compile("^https?:"), lambda route: (outside.append(route), route.abort()))
    page.goto(report.as_uri())
    drawn = page.locator(".gp-chart").filter(has=page.locator("svg.marks .role-mark path"))
    expect(drawn).to_have_count(4, timeout=60_000)
    expect(page.locator(".gp-finding")).to_contain_text(HOSTILE)
    with page.expect_download() as download:
        page.get_by_role("link", name="effects.csv", exact=True).click()
    assert download.value.path().read_text("utf-8").startswith("region,term,value,low,high")
    assert not outside and not page.locator("#x").count()
