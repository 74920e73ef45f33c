import pytest
from playwright.sync_api import expect

from tests.ui.lab import accessibility_faults, browser, lab  # noqa: F401
from tests.ui.squads import HOSTILE


@pytest.fixture(scope="module")
def opened(lab):  # noqa: F811
    notebook = lab.open("workbench")
    code = "import squadlab as sl\nfrom tests.ui.squads import *\nset_up_a_journey()\n'ok'.upper()"
    expect(notebook.run(code)).to_contain_text("OK")
    return notebook


def click(cell, *names):
    for name in names:
        cell.get_by_role("button", name=name).first.click()
        expect(cell.locator("[aria-busy]")).to_have_count(0)


def test_the_whole_journey_needs_only_the_mouse(notebook):
    cell = notebook.run("bench = sl.workbench()\nbench")
    cell.get_by_role("tab", name="Saved squads").click()
    click(cell, "New squad", "Build and review", "Use this template", "Next", "Use /")
    expect(cell.locator(".sl-verdict")).to_have_text("It will be created.")
    click(cell, "Next", "Next", "Create squad", "Set models", "Change all")
    cell.locator(".sl-options button", has_text="compatible").click()
    click(cell, "Apply 3 changes")
    expect(cell.get_by_role("status")).to_have_text("3 agents changed and saved.")
    click(cell, "Use", "Fix the failing tests", "Start squad", "Two and two")
    expect(cell.locator(".sl-add")).to_contain_text("+total = 2 + 2")
    click(cell, "Accept")
    expect(cell.locator(".sl-head .sl-status")).to_have_text("Accepted")
    assert notebook.value("bench.value.status") == "accepted"
    click(cell, "All runs")
    expect(cell.locator(".sl-past")).to_contain_text("Accepted")
    for tab in cell.get_by_role("tab").all():
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        assert accessibility_faults(notebook.page) == []


def test_the_wizard_keeps_typed_html_as_text_and_survives_a_reload(notebook):
    cell = notebook.run("wizard = sl.wizard()\nwizard")
    expect(cell.get_by_role("group", name="Preview")).to_be_visible()
    assert accessibility_faults(notebook.page) == []
    click(cell, "Use this template")
    name = cell.get_by_label("Name")
    name.clear()
    name.press_sequentially(HOSTILE)
    name.press("Enter")
    cell.get_by_label("Do without a workspace").check()
    click(cell, "Next", "Builder")
    assert accessibility_faults(notebook.page) == []
    notebook.reload()
    click(cell, "Next", "Create squad")
    expect(cell.locator(".sl-heading")).to_have_text(HOSTILE)
    expect(cell.locator(".sl img, .sl script")).to_have_count(0)
    assert notebook.value("wizard.value.name") == HOSTILE


def test_a_model_is_picked_by_keyboard(notebook):
    cell = notebook.run("picker = sl.Squad.from_template('research').pick_models()\npicker")
    keys = notebook.page.keyboard
    expect(cell.get_by_role("button", name="Apply")).to_be_disabled()
    cell.get_by_role("button", name="Model of Analyst").press("Enter")
    expect(cell.get_by_role("searchbox")).to_be_focused()
    assert accessibility_faults(notebook.page) == []
    keys.type("fast tier")
    expect(cell.locator(".sl-options button")).to_have_count(1)
    keys.press("ArrowDown")
    keys.press("Enter")
    expect(cell.get_by_role("button", name="Model of Analyst: Fast tier")).to_be_focused()
    cell.get_by_role("button", name="Apply 1 change").press("Enter")
    expect(cell.get_by_role("status")).to_have_text("1 agent changed.")
    assert notebook.value("picker.value.agent('Analyst').model") == "fast"


def test_a_click_beside_a_dialog_loses_no_change(notebook):
    cell = notebook.run("sl.workbench()")
    click(cell, "Set models", "Change all", "Fast tier")
    cell.locator(".sl-backdrop").click(position={"x": 5, "y": 60})
    expect(cell.get_by_role("status")).to_contain_text("still here")
    expect(cell.locator(".sl-tag")).to_have_count(3)


def test_dialogs_are_accessible_and_give_the_focus_back(notebook):
    cell = notebook.run("sl.workbench()")
    for tab, opener in (("Schedules", "New schedule"), ("Agents", "Export")):
        cell.get_by_role("tab", name=tab).click()
        click(cell, opener)
        expect(cell.get_by_role("dialog")).to_be_visible()
        assert accessibility_faults(notebook.page) == []
        notebook.page.keyboard.press("Escape")
        expect(cell.get_by_role("button", name=opener).first).to_be_focused()
