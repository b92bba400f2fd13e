"""Take the guide's pictures from a fresh server: `python -m docs.screenshots`. It needs Chromium."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import lending
from tests.browser.driving import Server, Visitor, chromium_path, visiting

PICTURES = Path(__file__).with_name("pictures")


def take(visitor: Visitor, name: str) -> None:
    visitor.finish_work()
    visitor.sees_no_fault()
    visitor.page.mouse.move(600, 0)
    visitor.page.screenshot(path=PICTURES / f"{name}.png")


def regulator(visitor: Visitor) -> None:
    visitor.open()
    take(visitor, "start")
    visitor.click("Open the demo")
    take(visitor, "overview")
    visitor.click("Find a remedy")
    take(visitor, "remedies")
    visitor.click("Make the copy and prove it")
    take(visitor, "compare")


def analyst(visitor: Visitor) -> None:
    visitor.go("Fairness")
    take(visitor, "fairness")
    visitor.go("Tree depth")
    visitor.click("Draw the depth curve")
    take(visitor, "depth")


def officer(visitor: Visitor, files: Path) -> None:
    visitor.go("Before and after")
    visitor.click("Choose this copy")
    take(visitor, "signoff")
    visitor.go("Start")
    visitor.click("Audit a model")
    lending.fill_in(visitor, files, "loans.xlsx")
    visitor.type("Cut-off", 0.7)
    visitor.main.get_by_text("What it decides").evaluate("heading => heading.scrollIntoView()")
    visitor.main.evaluate("main => main.scrollBy(0, -70)")
    take(visitor, "setup")


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, Server(folder) as server:
        browser = playwright.chromium.launch(executable_path=chromium_path())
        with visiting(browser, server.url) as someone:
            regulator(someone)
            analyst(someone)
            officer(someone, lending.write_files(Path(folder)))
