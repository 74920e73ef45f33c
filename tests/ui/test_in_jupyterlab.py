import re

import pytest
from playwright.sync_api import expect

from tests.ui.lab import accessibility_faults, browser, lab  # noqa: F401
from tests.ui.squads import HOSTILE

WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture(scope="module")
def opened(lab):  # noqa: F811
    notebook = lab.open("timeline")
    cell = notebook.run("import time\nfrom tests.ui.squads import *\n'imported'.upper()")
    expect(cell).to_contain_text("IMPORTED")
    return notebook


def status(cell):
    return cell.locator(".sl-head .sl-status")


def click(cell, name):
    cell.get_by_role("button", name=name, exact=True).click()


def test_the_timeline_moves_while_another_cell_runs_and_keeps_what_is_typed(notebook):
    cell = notebook.run("held = gate(WRITE)\nrun = start(held, gate('Done.'))\nrun")
    expect(cell.locator(".sl-lane", has_text="Dev")).to_contain_text("Working")
    cell.get_by_label("Message the lead").fill("half a thou")
    busy = notebook.run("held.open()\ntime.sleep(60)")
    expect(cell.locator(".sl-bar.sl-tool")).to_have_attribute("title", re.compile("calc.py"))
    expect(busy.locator(".jp-InputPrompt")).to_have_text("[*]:")
    expect(cell.get_by_label("Message the lead")).to_have_value("half a thou")
    notebook.command("notebook:interrupt-kernel")
    expect(busy).to_contain_text("KeyboardInterrupt")
    click(cell, "Send")
    expect(cell.get_by_label("Message the lead")).to_have_value("")
    assert notebook.value("run.journal.state.said") == "['half a thou']"
    click(cell, "Stop")
    expect(status(cell)).to_have_text("Stopped")
    assert notebook.value("run.wait().status, run.ended_by") == "stopped user"


def test_a_question_is_answered_by_a_click_and_the_result_accepted_and_applied(notebook):
    cell = notebook.run("run = start(ASK, WRITE, 'Done.')\nrun")
    expect(status(cell)).to_have_text("Needs you")
    click(cell, "Two and two")
    expect(cell.locator("squadlab-run .sl-in-widget .sl-add")).to_contain_text("+total = 2 + 2")
    click(cell, "Accept")
    expect(status(cell)).to_have_text("Accepted")
    click(cell, "Apply")
    expect(cell.locator(".sl-decision")).to_contain_text("Applied")
    assert notebook.value("run.status") == "accepted"
    assert "Two and two" in notebook.value("run.events.query('type == \"Answered\"').data.tolist()")
    calc = "Path(run.journal.state.options.project, 'calc.py').read_text()"
    assert notebook.value(calc) == "total = 2 + 2"


def test_a_blocking_run_asks_under_the_cell_and_does_not_hang(notebook):
    cell = notebook.run("run = run_blocking(ASK, 'Done.')")
    expect(cell.locator(".sl-question")).to_contain_text("Which sum?")
    expect(cell.locator(".sl-hint")).to_contain_text("interrupt the kernel")
    expect(cell.get_by_role("button", name="Stop")).to_have_count(0)
    cell.locator(".jp-Stdin-input").fill("1")
    cell.locator(".jp-Stdin-input").press("Enter")
    expect(status(cell)).to_have_text("Ready for review")
    assert notebook.value("run.status") == "ready"


def test_an_interrupt_stops_a_blocking_run_and_keeps_its_work(notebook):
    cell = notebook.run("run_blocking(WRITE, gate('Done.'))")
    expect(cell.locator(".sl-bar.sl-call")).to_have_count(2)
    notebook.command("notebook:interrupt-kernel")
    expect(status(cell)).to_have_text("Stopped")
    expect(cell.locator(".sl-add")).to_contain_text("+total = 2 + 2")
    expect(cell.get_by_role("button", name="Resume")).to_be_visible()


def test_two_views_follow_one_run_and_a_decision_made_in_python(notebook):
    first = notebook.run("run = start(ASK, 'Done.')\nrun")
    second = notebook.run("run")
    second.get_by_label("Or answer in your own words").fill("The first")
    notebook.page.keyboard.press("Enter")
    expect(status(first)).to_have_text("Ready for review")
    notebook.run("run.wait().discard()")
    expect(status(first)).to_have_text("Discarded")
    expect(status(second)).to_have_text("Discarded")


def test_a_bar_opens_its_transcript_and_zoom_widens_it(notebook):
    cell = notebook.run("run = start(WRITE, 'I wrote it.').wait()\nrun")
    bar = cell.get_by_role("button", name="build").first
    bar.press("Enter")
    expect(cell.get_by_label("Transcript: Dev · build")).to_contain_text("I wrote it.")
    width = bar.bounding_box()["width"]
    click(cell, "Zoom in")
    assert bar.bounding_box()["width"] > 1.9 * width
    click(cell, "Close")
    expect(cell.get_by_label("Transcript: Dev · build")).to_be_hidden()


def test_a_refusal_is_shown_beside_the_button(notebook):
    cell = notebook.run(
        "run = start(WRITE, 'Done.').wait()\n"
        "Path(run.journal.state.options.project, 'calc.py').write_text('mine\\n')\nrun"
    )
    click(cell, "Apply")
    expect(cell.get_by_role("alert")).to_contain_text("calc.py")


def test_asking_for_changes_turns_the_view_to_a_new_run(notebook):
    cell = notebook.run("run = start(WRITE, 'Done.', lead=['First.', 'Second.']).wait()\nrun")
    cell.get_by_label("What should change?").fill("Add a comment")
    click(cell, "Ask for changes")
    expect(cell.locator("h1")).to_have_text("Add a comment")
    expect(cell.locator(".sl-about")).to_contain_text(f"Revises {notebook.value('run.id')}")
    expect(cell.get_by_role("alert")).to_contain_text("sl.load_run")


def test_html_from_a_model_stays_text(notebook):
    cell = notebook.run(
        "ask = call('ask_user', question=HOSTILE, options=[HOSTILE])\n"
        "write = call('write_file', path='<img src=x>.py', content=HOSTILE)\n"
        "start(ask, write, HOSTILE, lead=[HOSTILE + ' $1 or $2'], objective=HOSTILE)"
    )
    view = cell.locator(".sl")
    click(cell, HOSTILE)
    expect(view.locator(".sl-markdown")).to_have_text(f"{HOSTILE} $1 or $2")
    view.get_by_role("button", name="Dev").click()
    expect(view.locator(".sl-is-said")).to_contain_text(HOSTILE)
    expect(view.locator(".sl-file")).to_contain_text("<img src=x>.py")
    expect(view.locator("img, script, mjx-container")).to_have_count(0)


def test_axe_finds_nothing_serious_while_live_or_in_review(notebook):
    cell = notebook.run("start(ASK, WRITE, 'Done.')")
    click(cell, "Dev")
    expect(cell.get_by_label("Transcript: Dev · build")).to_contain_text("Which sum?")
    assert accessibility_faults(notebook.page) == []
    click(cell, "Neither")
    expect(cell.locator("squadlab-run .sl-decision")).to_be_visible()
    expect(cell.get_by_label("Transcript: Dev · build")).to_be_visible()
    assert accessibility_faults(notebook.page) == []


def test_a_stopped_run_resumes_in_the_same_view(notebook):
    cell = notebook.run("start(gate('Never.'), ASK)")
    expect(cell.locator(".sl-bar.sl-call")).to_have_count(1)
    click(cell, "Stop")
    click(cell, "Resume")
    expect(status(cell)).to_have_text("Needs you")
    click(cell, "Stop")
    expect(status(cell)).to_have_text("Stopped")


def test_a_reload_recovers_live_and_ended_runs_and_the_file_needs_no_kernel(notebook):
    ended = notebook.run("ended = start('Done.')\nended")
    expect(ended.locator("squadlab-run")).to_contain_text("Ready for review")
    live = notebook.run("live = start(ASK, 'Done.')\nlive")
    expect(status(live)).to_have_text("Needs you")
    (saved,) = notebook.save().cells[1].outputs
    assert WIDGET not in saved.data
    assert "All done." in saved.data["text/html"]
    notebook.reload()
    click(live, "Neither")
    expect(status(live)).to_have_text("Ready for review")
    click(ended, "Accept")
    expect(status(ended)).to_have_text("Accepted")


def test_a_plan_is_approved_by_keyboard_and_the_focus_stays_in_the_view(notebook):
    cell = notebook.run(
        "squad, _ = job(gate('Done.'), lead=[call('hand_off', agent='Dev', text='Add')])\n"
        "squad.replace(approve_plan=True).start('Fix the sum')"
    )
    expect(cell.get_by_label("The plan's tasks")).to_contain_text("for DevAdd")
    assert accessibility_faults(notebook.page) == []
    cell.get_by_role("button", name="Approve").press("Enter")
    expect(status(cell)).to_have_text("Running")
    expect(cell.locator(".sl:focus-within")).to_have_count(1)
    click(cell, "Stop")
    expect(status(cell)).to_have_text("Stopped")
