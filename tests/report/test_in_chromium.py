import pytest
from playwright.sync_api import expect

from squadlab import report
from squadlab.journal import events as e
from tests.frames.journals import Story, finished
from tests.ui.lab import accessibility_faults, browser  # noqa: F401

HOSTILE = '"><img src=x onerror=alert(1)><script>alert(2)</script></pre></style> data-slot>'


@pytest.fixture
def visit(browser, tmp_path):  # noqa: F811
    def opened(journal, **options):
        file = tmp_path / "report.html"
        file.write_text(report.page(journal), encoding="utf-8")
        page, trouble = browser.new_page(**options), []
        page.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(file.as_uri())
        return page, trouble

    return opened


def test_hostile_text_stays_text_and_nothing_is_fetched(visit):
    page, trouble = visit(finished(HOSTILE, path=HOSTILE, check=HOSTILE))
    assert page.locator("img, script").count() == 0
    for place in ("h1", ".sl-markdown", ".sl-file code", ".sl-diff", ".sl-review", ".sl-exchanges"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    assert not trouble


def test_without_javascript_a_task_leads_to_its_transcript(visit):
    page, _ = visit(finished(), java_script_enabled=False)
    step = page.locator(".sl-is-tool", has_text="read_file calc.py")
    expect(step).to_be_hidden()
    page.get_by_role("link", name="build", exact=True).click()
    expect(step).to_be_visible()


def test_a_bar_is_as_wide_as_its_share_of_the_time(visit):
    journal = finished()
    page, _ = visit(journal)
    review = page.locator(".sl-bar.sl-call").last.bounding_box()["width"]
    track = page.locator(".sl-bars").first.bounding_box()["width"]
    assert review / track == pytest.approx(5 / (journal.state.ended - journal.state.started), 0.02)


def test_the_checks_trial_is_drawn_apart_from_the_call_that_it_overlaps(visit):
    story = Story(check="pytest -q")
    story.add(e.CheckStarted, 1, commit=story.state.snapshot)
    story.reply("lead", seconds=4)
    story.add(e.CheckEnded, 1, commit=story.state.snapshot, exit_code=0, output="")
    page, _ = visit(story.end())
    band, check, call = (
        page.locator(f".sl-bar.sl-{kind}").first.bounding_box()
        for kind in ("band", "check", "call")
    )
    assert check["x"] == call["x"]
    assert check["y"] + check["height"] < call["y"]
    assert band["x"] + band["width"] == pytest.approx(check["x"] + check["width"], abs=1)


def test_a_narrow_bands_label_is_whole_where_there_is_room_and_else_out_of_sight(visit):
    story = Story()
    seconds = {"first": 1, "slow": 200, "crowded": 1, "closing": 1}
    story.plan(*seconds)
    for name, lane in zip(seconds, ("Dev 2", "Dev", "Dev", "Dev"), strict=True):
        story.reply(story.start(name, lane), seconds=seconds[name])
        story.add(e.TaskEnded, task=name, status="done")
    story.add(e.RoundEnded, head="base", brief="", failed=False)
    story.reply("lead", seconds=1)
    page, _ = visit(story.end(), viewport={"width": 1000, "height": 1000})
    for label in ("preparing", "planning", "first", "slow", "judging"):
        shown = page.locator(".sl-band").get_by_text(label)
        expect(shown).to_be_in_viewport(ratio=0.99)
        assert shown.evaluate("label => label.scrollWidth <= label.clientWidth")
    expect(page.locator(".sl-band").get_by_text("crowded")).not_to_be_in_viewport()


def test_it_fits_a_phone(visit):
    page, _ = visit(finished("long" * 200), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(visit, scheme):
    page, _ = visit(finished(exit_code=1), color_scheme=scheme, bypass_csp=True)
    page.evaluate("for (const fold of document.querySelectorAll('details')) fold.open = true")
    assert accessibility_faults(page) == []
