"""How soon the inspector shows its first list and a search, in Chromium, against `lorehouse ui`.

Times are the page's own, up to the frame that shows the rows. A search is timed from its last
keystroke, so it includes the pause in which the page waits for another.
"""

import json
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks import harness
from tests.support.browser import chromium
from tests.support.server import running

TARGET_MS = 300
_LOADS, _SEARCHES = 7, 20
# How long a person looks at the first list before the first search is typed.
_GLANCE_SECONDS = 3

# Reports when each new list has been drawn, counted from the last input or the navigation.
_STOPWATCH = """
let from = 0, last, report;
const next = () => (window.drawn = new Promise((resolve) => (report = resolve)));
next();
for (const deed of ["input", "click"]) {
  addEventListener(deed, () => { from = performance.now(); next(); }, true);
}
new MutationObserver(() => {
  const row = document.querySelector("main .row");
  if (!row || row === last) return;
  last = row;
  requestAnimationFrame(() => setTimeout(() => report((performance.now() - from) / 1000)));
}).observe(document, { childList: true, subtree: true });
"""
_PAINTED = """new Promise((report) =>
  requestAnimationFrame(() => setTimeout(() => report(performance.now() / 1000))))"""


def measure(link: str, questions: list[str]) -> list[tuple[str, harness.Timing, harness.Timing]]:
    """Each thing that is shown, its time in the page, and the time of its request alone."""
    with chromium() as browser:
        page = browser.new_page()
        page.add_init_script(_STOPWATCH)
        page.set_content("<p>A browser that is already running.</p>")

        def search(question: str) -> float:
            page.get_by_label("Search memories").fill(question)
            return page.evaluate("drawn")

        def load() -> float:
            page.goto("about:blank")
            page.goto(url)
            return page.evaluate("drawn")

        def come_back() -> float:
            page.get_by_role("link", name="Buffers", exact=True).click()
            page.get_by_text("No buffers yet").wait_for()
            page.get_by_role("link", name="Memories", exact=True).click()
            return page.evaluate("drawn")

        def bare_load() -> float:
            page.goto("about:blank")
            page.goto(f"{url}healthz")
            return page.evaluate(_PAINTED)

        url = link.partition("#")[0]
        page.goto(link)
        first_list = page.evaluate("drawn")
        time.sleep(_GLANCE_SECONDS)
        first_search, *searches = map(search, questions)
        loads = [load() for _ in range(_LOADS)]
        returns = [come_back() for _ in range(_LOADS)]
        floor = harness.Timing.of([bare_load() for _ in range(_LOADS)])
        key = page.evaluate("localStorage.getItem('lorehouse.key')")

    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=f"{url}api/v1/", headers=headers, trust_env=False) as http:

        def request(operation: str, **body: object) -> None:
            http.post(operation, json={"all": True, "limit": 50, **body}).raise_for_status()

        health = harness.timed(lambda _: http.get(f"{url}healthz").raise_for_status(), questions)
        listing = harness.timed(lambda _: request("list"), questions)
        recalling = harness.timed(lambda question: request("recall", query=question), questions)
    return [
        ("First list: new server, empty cache", harness.Timing.of([first_list]), listing),
        ("First list: page opened again", harness.Timing.of(loads), listing),
        ("First list: from another view", harness.Timing.of(returns), listing),
        (f"First search, {_GLANCE_SECONDS} s later", harness.Timing.of([first_search]), recalling),
        ("Later searches", harness.Timing.of(searches), recalling),
        ("Floor: the browser opening /healthz", floor, health),
    ]


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    corpus = harness.corpus(options.data)
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "store.db"
        harness.fill(store, options.rows, data=options.data)
        with running(store, "ui", "--no-browser", "--json") as process:
            link = json.loads(process.stdout.readline())["url"]
            results = measure(link, list(dict.fromkeys(corpus.questions))[:_SEARCHES])
    print(f"{options.rows:,} memories ({corpus.name}); {harness.machine()}\n")
    harness.print_table(
        ["Shown", "p50 ms", "p95 ms", "Its request alone, p50 ms", f"p50 / {TARGET_MS} ms"],
        (
            [
                name,
                f"{shown.p50:.0f}",
                f"{shown.p95:.0f}",
                f"{alone.p50:.1f}",
                f"{shown.p50 / TARGET_MS:.2f}",
            ]
            for name, shown, alone in results
        ),
    )


if __name__ == "__main__":
    main()
