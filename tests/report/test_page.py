"""report.html in a real browser. Every test also fails on a console error, or on a request for anything else."""

import re
import shutil
from urllib.parse import quote

import pytest

from indoubt.recording import FORMAT, Change, LiveAnswer, LiveFinding
from indoubt.report.html.sweep import sweep_page
from indoubt.sweep.result import Problem, Run, Sweep
from indoubt.truth.judge import judge
from support.histories import Credit, decoy, doubled, history, honest, unplayed
from support.scoring import RESENT, save

playwright = pytest.importorskip("playwright.sync_api", reason="the page is tested with playwright")
expect = playwright.expect

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium on the PATH")

ODD = "<!--<script><img src=x>\"'&amp; {{ 7*7 }} 100% é #"
HOSTILE = f"</script></style>{ODD}"
DOUBLED, DECOY = "doubled/retry/default", "decoy/retry/default"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    complaints, pages = [], []

    def visit(path, fragment="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or complaints.append(request.url))
        page.goto(f"{path.as_uri()}#{quote(fragment)}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    recordings = [
        doubled(title="A reply goes missing"),
        decoy(family="decoys"),
        honest(),
        history(Credit("pay", "lost reply", reported="unknown"), id="doubled/retry/keepalive"),
        history(Credit("pay", "lost reply", reported="failed"), id="doubled/no-retry/default"),
        history(Credit("pay", "lost reply", "ok"), id="alone/retry/default"),
        unplayed("skipped"),
    ]
    return save(tmp_path_factory.mktemp("page"), recordings, RESENT) / "report.html"


def listed(page):
    return page.locator("#entries a").all_inner_texts()


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


def test_the_lost_reply_and_both_commits_are_in_their_lanes(visit, report):
    page = visit(report, DOUBLED)
    expect(page.get_by_role("dialog", name="A reply goes missing")).to_contain_text("committed 2 times")
    steps = page.locator(".step .text").all_inner_texts()
    assert [text for text in steps if not text.startswith("UPDATE")] == [
        "COMMIT",
        "reply never heard (drop-reply): UPDATE 1",
        "COMMIT again",
        "reply: UPDATE 1",
    ]
    expect(page.locator(".commit .detail")).to_contain_text(["500 -> 600", "600 -> 700"])
    wire, server = middle(page.locator(".name.at-wire")), middle(page.locator(".name.at-server"))
    assert middle(page.locator(".lost-reply .tip")) == pytest.approx(wire, abs=2)
    for commit in page.locator(".commit .label").all():
        box = commit.bounding_box()
        assert wire < box["x"] < server < box["x"] + box["width"]
    expect(page.locator("dialog table")).to_contain_text(["accounts: 2 update", "caught pay"])


def test_a_comment_does_not_swallow_its_statement(visit, tmp_path):
    story = history(Credit("pay", "ok", sql="-- pay\nUPDATE t\nSET a = 1"))
    page = visit(save(tmp_path, [story]) / "report.html", story.id)
    assert page.locator(".request .text").inner_text() == "-- pay\nUPDATE t SET a = 1"


def test_only_a_wrong_case_has_rows_that_differ(visit, report):
    expect(visit(report, DOUBLED).locator("dialog h3")).to_have_text(["Truth", "Rows that differ", "Findings"])
    expect(visit(report, DOUBLED).locator("dialog table").nth(1)).to_contain_text("[id=1].balance: clean 600, now 700")
    expect(visit(report, DECOY).locator("dialog h3")).to_have_text(["Truth", "Findings"])


@pytest.mark.parametrize(
    ("facet", "choice", "cases"),
    [
        ("family", "decoys", [DECOY]),
        ("caller", "no-retry", ["doubled/no-retry/default"]),
        ("config", "keepalive", ["doubled/retry/keepalive"]),
        ("fault", "drop-request", [DECOY]),
        ("outcome", "duplicate", ["alone/retry/default", DOUBLED]),
        ("outcome", "skipped", ["odd/retry/default"]),
        ("checker", "resent: false alarms", [DECOY]),
        ("checker", "resent: misses", ["doubled/no-retry/default"]),
    ],
)
def test_a_filter(visit, report, facet, choice, cases):
    page = visit(report)
    page.select_option(f"select[name={facet}]", choice)
    assert listed(page) == cases


def test_text_is_searched_and_filters_are_cleared(visit, report):
    page = visit(report)
    page.get_by_role("searchbox").fill("MISSING doubled")
    assert listed(page) == [DOUBLED]
    page.get_by_role("button", name="Clear filters").click()
    expect(page.get_by_role("status")).to_have_text("7 of 7 match.")


def test_a_cell_lists_the_cases_that_it_counted(visit, report):
    page = visit(report)
    page.locator("#callers").get_by_role("button", name="dup 2/2").click()
    assert listed(page) == ["alone/retry/default", DOUBLED]
    page.locator("#configs").get_by_role("button", name="dup 1/1").click()
    assert listed(page) == [DOUBLED]


def test_the_keyboard_alone_gets_from_a_grid_to_a_case_and_back(visit, report):
    page = visit(report)
    focused = page.locator(":focus")

    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reached {selector}")

    tab_to("#callers button")
    for key, cell in [("ArrowRight", "ok"), ("ArrowLeft", "dup 2/2"), ("ArrowDown", "unreported 1/1")]:
        page.keyboard.press(key)
        expect(focused).to_have_text(cell)
    page.keyboard.press("Enter")
    tab_to("#entries a")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("unreported")
    assert page.url.endswith("#doubled/no-retry/default")
    page.keyboard.press("Escape")
    expect(focused).to_have_text("doubled/no-retry/default")
    expect(page).to_have_url(report.as_uri())


def test_back_closes_a_case_and_an_unknown_link_opens_none(visit, report):
    page = visit(report, "no/such/case")
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("link", name=DECOY).click()
    expect(page.get_by_role("dialog")).to_contain_text("the request never arrived")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()


def luminance(colour):
    shares = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


COLOURS = """() => [...document.querySelectorAll("body :not(script)")].filter((each) => each.innerText).map((each) => {
    let under = each;
    while (getComputedStyle(under).backgroundColor === "rgba(0, 0, 0, 0)") under = under.parentElement;
    return [getComputedStyle(each).color, getComputedStyle(under).backgroundColor];
})"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_stands_out_in_each_scheme(visit, report, scheme):
    pairs = visit(report, DOUBLED, color_scheme=scheme).evaluate(COLOURS)
    assert (luminance(pairs[0][1]) < 0.5) == (scheme == "dark")
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_a_phone_needs_no_sideways_scrolling(visit, report):
    page = visit(report, DOUBLED, viewport={"width": 340, "height": 700})
    for selector in ("html", "dialog"):
        assert page.locator(selector).evaluate("each => each.scrollWidth <= each.clientWidth")


def assert_only_text(page, places):
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    for selector, text in places.items():
        expect(page.locator(selector).first).to_contain_text(text)


def test_users_text_stays_text(visit, tmp_path):
    name = f"{ODD}/{ODD}/{ODD}"
    story = history(Credit(HOSTILE, "lost reply", "ok", sql=HOSTILE), id=name, family=HOSTILE, title=f"{HOSTILE}\u202e")
    story.probes = {HOSTILE: HOSTILE}
    story.transactions[0].changes.append(Change(table=HOSTILE, op="insert", new={"v": "<img src=x>"}))
    story.live = {HOSTILE: LiveAnswer(findings=[LiveFinding(kind="duplicate", note=HOSTILE)])}
    page = visit(save(tmp_path, [story, unplayed("broken", reason=HOSTILE)]) / "report.html")
    page.locator("#callers button").click()
    page.locator("#entries a").click()
    places = ["#problems", "#checkers", "#families", "#entries", ".verdict", ".facts", ".request", ".commit", ".tables"]
    assert_only_text(page, dict.fromkeys(places, HOSTILE) | {"#case-title": rf"{HOSTILE}\u202e", "#configs": ODD})
    page.reload()
    expect(page.get_by_role("dialog")).to_contain_text(name)


def test_huge_cases_are_cut_and_keep_the_trouble(visit, tmp_path):
    credits = [Credit(f"pay{n}", *["lost reply"] * (n == 700), "ok") for n in range(1000)]
    crowd = history(*credits, id="crowd/retry/default")
    bulk = history(Credit("pay", "ok", sql="x" * 10_000_000), id="bulk/retry/default")
    bulk.probes = {"body": "y" * 10_000_000}
    bulk.transactions[0].changes = [Change(table="t", op="insert", new={"v": str(n)}) for n in range(100_000)]
    bulk.transactions[0].changes[0].new["v"] = "z" * 10_000_000
    path = save(tmp_path, [crowd, bulk], RESENT) / "report.html"
    assert path.stat().st_size < 200_000
    page = visit(path, "crowd/retry/default")
    expect(page.locator(".verdict").first).to_contain_text("pay700")
    expect(page.locator(".excess")).to_have_count(1)
    cuts = [int(re.search(r"\d+", text)[0]) for text in page.locator(".cut").all_inner_texts()]
    assert sum(cuts) + page.locator(".step").count() == 3 * 1001
    expect(page.locator(".tables")).to_contain_text("[960 more rows cut]")
    page = visit(path, "bulk/retry/default")
    expect(page.locator(".request")).to_contain_text("[9999600 more characters cut]")
    expect(page.locator(".commit")).to_contain_text("and 99995 more changes")


def test_a_long_list_comes_in_parts(visit, tmp_path):
    page = visit(save(tmp_path, [honest(id=f"s{n:03}/retry/default") for n in range(101)]) / "report.html")
    assert len(listed(page)) == 100
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(":focus")).to_have_text("s100/retry/default")


def test_a_sweep_has_its_verdict_its_causes_and_each_run(visit, tmp_path):
    twice = Run(point="drop-reply@a", outcome="duplicate", fault="drop-reply", request=HOSTILE, reported="done")
    twice.applied, twice.differences, twice.output = 2, [HOSTILE], HOSTILE
    hung = Run(point="slow-reply@a", outcome="inconclusive", fault="slow-reply", request="COMMIT", reason="it hung")
    problem = Problem(outcome="duplicate", cause="Retried.", fix="Use a key.", points=[twice.point], reproduce=HOSTILE)
    sweep = Sweep(format=FORMAT, verdict="unsafe", subject=HOSTILE, runs=[twice, hung], problems=[problem])
    sweep.recordings = {"clean": honest(), twice.point: doubled()}
    sweep.truths = {twice.point: judge(doubled())["pay"]}
    path = tmp_path / "report.html"
    path.write_bytes(b"".join(sweep_page(sweep)))
    page = visit(path)
    expect(page.locator("header .verdict")).to_have_text("unsafe Faulted runs: 1 duplicate, 1 inconclusive.")
    expect(page.locator("section")).to_contain_text(["Use a key.", "1 of 2 runs: it hung."])
    assert listed(page) == ["clean", twice.point, hung.point]
    page.locator(".problem a").click()
    expect(page.locator(".commit .text")).to_have_text(["COMMIT", "COMMIT again"])
    assert_only_text(page, dict.fromkeys(["header", ".problem", "#case-title", ".tables"], HOSTILE))
    expect(visit(path, hung.point).get_by_role("dialog")).to_contain_text("it hung")


def test_a_sweep_with_no_runs_says_why(visit, tmp_path):
    sweep = Sweep(format=FORMAT, verdict="inconclusive", subject="app", runs=[], reason="it failed", output="no table")
    (tmp_path / "report.html").write_bytes(b"".join(sweep_page(sweep)))
    expect(visit(tmp_path / "report.html").locator("header")).to_contain_text("inconclusive it failed no table")
