import re
from pathlib import Path

import pytest

from squadlab import report
from squadlab.journal import events as e
from squadlab.journal.log import Journal
from squadlab.values.task import Task
from tests.frames.journals import Story, finished

KEY = "sk-ant-" + "a1" * 20


def words(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.DOTALL).split())


def test_a_failing_check_is_told_before_the_leads_claim():
    text = words(report.page(finished("All tests pass.", exit_code=1)))
    assert text.index("The check fails: pytest -q") < text.index("Report from Lead")
    assert "Check fails" in text


@pytest.mark.parametrize(
    ("status", "ended_by", "label"),
    [("failed", "error", "Error"), ("stopped", "budget", "Cautions")],
)
def test_a_failure_is_an_error_and_a_limit_is_a_caution(status, ended_by, label):
    html = report.page(Story().end(status, ended_by, error="It ended."))
    assert f'aria-label="{label}"><li>It ended.</li>' in html
    assert html.count("It ended.") == 1


def test_a_plan_to_approve_lists_the_tasks_that_would_run():
    story = Story()
    first, second = Task(id="a", text="Add", agent="Dev"), Task(id="b", text="Test", agent="Dev")
    tasks = [first, second.replace(after="a")]
    story.add(e.Asked, id="q1", key="plan:1", kind="plan", text="Approve?", tasks=tasks)
    shown = words(report.page(story.journal))
    assert "Lead proposes a plan a for Dev Add b for Dev · after a Test" in shown
    story.end()


def test_the_leads_markdown_is_rendered_without_images_or_script_links():
    html = report.page(finished("**bold** ![x](http://127.0.0.1/x.png) [y](javascript:alert(1))"))
    assert "<strong>bold</strong>" in html
    assert "<img" not in html
    assert 'href="javascript' not in html


def test_the_same_journal_gives_the_same_bytes():
    journal = finished()
    assert report.page(journal) == report.page(Journal.open(journal.state.id))


def test_an_unknown_cost_is_not_shown_as_zero():
    text = words(report.page(finished(cost=None, usage=None)))
    assert "$0.0300 of $5.00 + 1 call of unknown cost" in text
    assert "$0.0100 + 1 unknown" in text
    story = Story()
    story.reply("lead", cost=None)
    assert "unknown of $5.00 1 call of unknown cost" in words(report.page(story.end()))


@pytest.mark.parametrize("view", [report.page, report.fragment])
def test_paths_of_this_machine_are_shortened(view, home):
    project = Path.home() / "clients" / "shop"
    html = view(finished(f"See {project}/a.py, {home}/x and {Path.home()}/y", project=str(project)))
    assert "See shop/a.py, $SQUADLAB_HOME/x and ~/y" in html
    assert "clients" not in html


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"key {KEY}", KEY),
        ("set in the environment: plain&words-0123456789", "words-0123456789"),
        ("postgres://me:hunter2@db/x", "hunter2"),
        (f"-----BEGIN PRIVATE KEY-----\n{'MIIE' * 16}\n-----END PRIVATE KEY-----", "MIIE" * 16),
    ],
)
def test_secrets_are_masked(text, secret, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "plain&words-0123456789")
    html = report.page(finished(text))
    assert secret not in html
    assert "[masked]" in html


def test_transcripts_and_diffs_can_be_left_out():
    journal = finished()
    whole, bare = report.page(journal), report.page(journal, transcripts=False, diffs=False)
    for private in ("You are Dev.", "a + b"):
        assert private in whole
        assert private not in bare
    assert "calc.py" in bare


def test_a_transcript_keeps_what_a_summary_replaced():
    story = Story()
    story.reply("lead", "An early thought")
    story.add(e.Summarised, conversation="lead", text="In short")
    assert "An early thought" in report.page(story.end())


def test_a_huge_run_makes_a_bounded_page_that_says_what_is_left_out():
    story = Story()
    story.plan("build")
    work = story.start("build")
    for _ in range(600):
        story.use(work, "read_file", "word " * 4000, path="a.py")
    story.commit("build", {"big.py": ("", "line\n" * 50_000)})
    html = report.page(story.end())
    assert len(html) < 2_500_000
    for notice in ("steps left out", "characters left out", "The rest is left out here"):
        assert notice in html


def test_a_run_whose_process_died_reads_as_interrupted():
    story = Story()
    story.begin_call("lead")
    story.journal.release()
    html = report.page(Journal.open(story.state.id))
    assert "Interrupted" in words(html)
    assert "sl-growing" not in html


def test_an_approval_spells_out_invisible_characters():
    story = Story()
    story.add(e.Asked, id="q1", key="q1", kind="approval", text="rm \u202egpj.a")
    assert r"rm \u202egpj.a" in report.page(story.journal)
    story.end()
