"""A real JupyterLab in a real Chromium. Import the fixtures into a test module."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.conftest import PROVIDER_VARIABLES

CHECKOUT = Path(__file__).parents[2]
OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with Lab(browser, tmp_path_factory.mktemp("lab")) as running:
        yield running


def accessibility_faults(page):
    """What axe-core finds serious in squadlab's own part of the page."""
    violations = Axe().run(page, context=".sl").response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    return [(found["id"], node["html"]) for found in serious for node in found["nodes"]]


class Lab:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.token = browser, folder, secrets.token_hex()

    def __enter__(self):
        for name, values in SETTINGS.items():
            file = self.folder / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            file.parent.mkdir(parents=True)
            file.write_text(json.dumps(values))
        command = [sys.executable, "-m", "jupyterlab", *OPTIONS]
        with (self.folder / "lab.log").open("w") as log:
            self.server = subprocess.Popen(
                command, cwd=self.folder, env=self._environment(), stdout=log, stderr=log
            )
        while not (url := self._url()):
            assert self.server.poll() is None, (self.folder / "lab.log").read_text()
            time.sleep(0.1)
        self.url = url
        return self

    def __exit__(self, *error):
        self.server.terminate()
        self.server.wait()

    def _environment(self):
        kept = {k: v for k, v in os.environ.items() if not k.endswith(PROVIDER_VARIABLES)}
        return kept | {
            "JUPYTER_TOKEN": self.token,
            "JUPYTER_CONFIG_DIR": str(self.folder / "config"),
            "JUPYTER_DATA_DIR": str(self.folder / "data"),
            "JUPYTER_RUNTIME_DIR": str(self.folder / "runtime"),
            "IPYTHONDIR": str(self.folder / "ipython"),
            "SQUADLAB_HOME": str(self.folder / "home"),
            "PYTHONPATH": str(CHECKOUT),
        }

    def _url(self):
        for file in self.folder.glob("runtime/jpserver-*.json"):
            if file.read_text().rstrip().endswith("}"):
                return json.loads(file.read_text())["url"]
        return None

    def open(self, name, *cells, width=1400, height=1000):
        """A new notebook in a new page, with its kernel ready."""
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(cell) for cell in cells or [""]]
        path = self.folder / f"{name}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)
        page = self.browser.new_page(viewport={"width": width, "height": height})
        notebook = Notebook(page, path)
        page.goto(f"{self.url}doc/workspaces/{name}/tree/{path.name}?token={self.token}")
        notebook.ready()
        return notebook


class Notebook:
    def __init__(self, page, path):
        self.page, self.path, self.errors = page, path, []
        page.on("pageerror", lambda error: self.errors.append(error.stack))

    def ready(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus === 'connected'", timeout=60_000)
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name, **arguments):
        """Start one of JupyterLab's commands, without waiting for its end."""
        self.page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run(self, code):
        """Start `code` in a new last cell, and return that cell."""
        cell = self.page.evaluate(
            """(source) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.model.sharedModel.addCell({ cell_type: "code", source });
                notebook.deselectAll();
                notebook.activeCellIndex = notebook.widgets.length - 1;
                jupyterapp.commands.execute("notebook:run-cell");
                return notebook.activeCellIndex;
            }""",
            code,
        )
        return self.page.locator(f'.jp-Cell[data-windowed-list-index="{cell}"]')

    def value(self, expression):
        """What `print(expression)` shows, without a cell."""
        return self.page.evaluate(
            """async (code) => {
                const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
                const future = kernel.requestExecute({ code, stop_on_error: false });
                let text = "";
                future.onIOPub = ({ content }) => { text += content.text ?? content.evalue ?? "" };
                await future.done;
                return text.trim();
            }""",
            f"print({expression})",
        )

    def clear(self):
        self.page.evaluate(
            """() => {
                const model = jupyterapp.shell.currentWidget.content.model.sharedModel;
                model.deleteCellRange(1, model.cells.length);
            }"""
        )

    def save(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        return nbformat.read(self.path, as_version=4)

    def reload(self):
        self.save()
        self.page.reload()
        self.ready()
