"""The dashboard's first page, and ten people browsing while a copy is made, against one person alone.

    python -m benchmarks.crowd [--quick]

One person has a real browser, which times the pages. Nine more speak Streamlit's protocol directly, since
their browsers would take the cores from the server. An eleventh makes the copy.
"""

import argparse
import itertools
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from playwright.sync_api import sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.pages import BareServer, switch
from tests.browser.driving import Server, Visitor, chromium_path, visiting

TITLES = ("Accuracy", "Interpretability", "Fairness", "Privacy")
OTHERS = 9
# How long each of them reads a page, in seconds.
READING = (2, 8)


def browse(server: Server, leaving: threading.Event, seed: int) -> int:
    """Open one page after another. Returns how many."""
    rng, opened = random.Random(seed), 0
    address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    with connect(address, subprotocols=["streamlit"], origin=server.url, max_size=None, proxy=None) as line:
        while not leaving.wait(rng.uniform(*READING) if opened else rng.uniform(0, READING[0])):
            request = BackMsg(rerun_script={"page_name": rng.choice(("overview", *TITLES)).lower()})
            line.send(request.SerializeToString())
            while not (reply := ForwardMsg.FromString(line.recv())).HasField("script_finished"):
                assert not reply.HasField("page_not_found") and not reply.delta.new_element.HasField(
                    "exception"
                )
            opened += 1
    return opened


def first_page(browser, server: Server) -> float:
    """Seconds from the command to the first heading."""
    start = time.perf_counter()
    with server, visiting(browser, server.url) as visitor:
        visitor.page.goto(server.url)
        visitor.page.locator("h1").wait_for()
        return time.perf_counter() - start


def start_a_copy(maker: Visitor) -> None:
    maker.go("Remedies")
    # The demo already holds the first remedy's copy.
    maker.main.get_by_role("button", name="Make and prove").nth(1).click()
    maker.page.get_by_test_id("stProgress").first.wait_for()


def crowded(browser, server: Server, repeats: int) -> None:
    with visiting(browser, server.url) as person, visiting(browser, server.url) as maker:
        person.open("overview")
        rounds = [[switch(person, title) for title in TITLES] for _ in range(1 + repeats)]
        alone = dict(zip(TITLES, map(median, zip(*rounds[1:], strict=True)), strict=True))

        maker.open("overview")
        leaving, ratios = threading.Event(), []
        with ThreadPoolExecutor(OTHERS) as pool:
            others = [pool.submit(browse, server, leaving, seed) for seed in range(OTHERS)]
            try:
                start_a_copy(maker)
                for title in itertools.cycle(TITLES):
                    taken = switch(person, title)
                    if not maker.page.get_by_test_id("stProgress").count():
                        break
                    ratios.append(taken / alone[title])
            finally:
                leaving.set()
        maker.sees_no_fault()
    print("Alone, in ms:", ", ".join(f"{title} {taken:.0f}" for title, taken in alone.items()))
    print(
        f"During the copy, while the others opened {sum(each.result() for each in others)} pages: "
        f"{median(ratios):.2f} times as slow (median of {len(ratios)}; worst {max(ratios):.2f}; target 2)"
    )


def main(repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path())
        servers = Server(folder), BareServer(folder, {"Start": []})
        pairs = [[first_page(browser, server) for server in servers] for _ in range(repeats)]
        ours, bare = map(median, zip(*pairs, strict=True))
        print(f"First page: {ours:.1f} s from the command; a bare page {bare:.1f} s; ratio {ours / bare:.2f}")
        with Server(folder, "--demo") as server:
            crowded(browser, server, repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", help="Not used: the first demo is the data.")
    parser.add_argument("--quick", action="store_true")
    main(1 if parser.parse_args().quick else 3)
