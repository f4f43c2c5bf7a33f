"""Open ddg's reports in headless Chromium and use them as a reader would.

usage: report_in_browser.py DDG [REPORT.html...]

Further reports are checked for errors, requests and broken plots. Needs playwright, and Chromium on PATH.
"""

import csv
import gzip
import shutil
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "small"
ODD_NAME = "</script><b>$a^2$&amp;'"


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@contextmanager
def opened(browser: Browser, report: Path) -> Iterator[Page]:
    """Fails if the page logs anything, throws, or asks for any other file."""
    page = browser.new_page()
    problems: list[str] = []
    address = report.resolve().as_uri()
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: None if request.url == address else problems.append(f"asked for {request.url}"))
    page.goto(address)
    yield page
    page.close()
    assert not problems, f"{report}: {problems}"


def check_plots(page: Page, report: Path) -> None:
    figures = page.locator("figure").all()
    assert figures, f"{report} has no figure"
    for figure in figures:
        expect(figure.locator("svg")).to_be_visible()
        expect(figure.locator("figcaption")).not_to_be_empty()
        ET.parse(report.parent / "plots" / f"{figure.get_attribute('id')}.svg")
    assert report.stat().st_size < 1_000_000, f"{report} is too large"
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400, f"{report} overflows a narrow window"


def check_table(page: Page, selected: list[dict[str, str]]) -> None:
    names = page.locator("tbody td:nth-child(2)")
    by_rank = [row["gene_name"] for row in selected]
    expect(names).to_have_text(by_rank[:20])
    page.get_by_role("button", name="Next").click()
    expect(names).to_have_text(by_rank[20:40])

    search = page.get_by_role("searchbox")
    search.fill(f"{selected[-1]['gene_id'].lower()} {ODD_NAME}")
    expect(names).to_have_text([ODD_NAME, by_rank[-1]])
    search.fill("no-such-gene")
    expect(names).to_have_count(0)
    search.fill("")

    page.get_by_role("button", name="Cells detected").click()
    by_cells = sorted(selected, key=lambda row: int(row["cells_detected"]))
    expect(names).to_have_text([row["gene_name"] for row in by_cells[:20]])
    page.get_by_role("button", name="q-value").click()
    expect(names).to_have_text(by_rank[:20])


def check_hover_and_saving(page: Page) -> None:
    figure = page.locator("#detection")
    figure.scroll_into_view_if_needed()
    # The curve is drawn last. The path before it holds the labelled dots, the best gene first.
    labelled = figure.locator("[clip-path] path").nth(-2)
    x, y = labelled.evaluate(
        """path => {
            const dot = path.getPointAtLength(0);
            const at = new DOMPoint(dot.x, dot.y).matrixTransform(path.getScreenCTM());
            return [at.x, at.y];
        }"""
    )
    page.mouse.move(x, y)
    expect(page.get_by_role("tooltip")).to_have_text(ODD_NAME)
    page.mouse.move(0, 0)
    expect(page.get_by_role("tooltip")).to_be_hidden()

    with page.expect_download() as download:
        figure.get_by_role("button", name="Save SVG").click()
    assert ODD_NAME in ET.parse(download.value.path()).getroot().itertext()


def write_reports(ddg: Path, folder: Path) -> None:
    """Selects genes in the example, with its best gene given a name that looks like markup."""

    def run(*arguments: str | Path) -> None:
        subprocess.run([ddg.resolve(), *arguments, "--quiet"], cwd=folder, check=True)

    run("select", EXAMPLE, "-o", "plain")
    best = read_table(folder / "plain/ranked.tsv")[0]["gene_name"]
    features = shutil.copytree(EXAMPLE, folder / "renamed") / "features.tsv.gz"
    text = gzip.decompress(features.read_bytes()).decode().replace(f"\t{best}\t", f"\t{ODD_NAME}\t")
    features.write_bytes(gzip.compress(text.encode()))
    run("select", "renamed", "-o", "select")
    run("select", "renamed", "--method", "ddg-depth", "-o", "depth")
    run("select", "renamed", "--cell-metadata", "renamed/cells.tsv", "--group-by", "cell_type", "-o", "groups")
    run("select", "renamed", "--method", "vst", "-o", "vst")
    labelled = ("renamed", "--cell-metadata", "renamed/cells.tsv", "--label", "cell_type")
    for command in ("stability", "evaluate", "modules"):
        run(command, *labelled, "-o", command)


def main() -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if len(sys.argv) < 2 or not chromium:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        write_reports(Path(sys.argv[1]), folder)
        browser = playwright.chromium.launch(executable_path=chromium)
        with opened(browser, folder / "select/report.html") as page:
            check_hover_and_saving(page)
            check_table(page, [row for row in read_table(folder / "select/ranked.tsv") if row["selected"] == "true"])
        reports = [*sorted(folder.glob("*/report.html")), *map(Path, sys.argv[2:])]
        for report in reports:
            with opened(browser, report) as page:
                check_plots(page, report)
    print(f"{len(reports)} reports work in Chromium")


if __name__ == "__main__":
    main()
