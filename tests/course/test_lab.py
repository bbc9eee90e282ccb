"""`course lab` in a real browser: a learner clicks, types and runs cells, and has no terminal."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from minitransformer.course.catalog import find
from minitransformer.course.folders import workspace
from minitransformer.course.solutions import solution_source

CURRENT_TAB = ".lm-DockPanel-tabBar .jp-mod-current"


@contextmanager
def browser_on_lab(python, folder, private, environment):
    """An offline page on the server that `course lab` starts in this folder."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("needs Chromium")
    kinds = ("CONFIG", "DATA", "RUNTIME")
    environment = environment | {f"JUPYTER_{kind}_DIR": str(private / kind) for kind in kinds}
    command = [python, "-m", "minitransformer", "course", "lab", "--no-browser", "--allow-root"]
    server = subprocess.Popen([*command, "--port=0"], cwd=folder, env=environment)
    try:
        # The file that JupyterLab would have opened in the learner's browser.
        while not (opened := list(private.glob("RUNTIME/jpserver-*-open.html"))):
            assert server.poll() is None
            time.sleep(0.2)
        with playwright.sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=chromium).new_page()
            page.set_viewport_size({"width": 1280, "height": 900})
            page.set_default_timeout(180_000)
            page.route(re.compile(r"^https?://(?!localhost|127\.0\.0\.1)"), lambda r: r.abort())
            page.goto(opened[0].as_uri(), wait_until="commit")
            yield page
    finally:
        server.terminate()
        server.wait()


def shown(page):
    """A selector for the document in the current tab."""
    return f"#{page.locator(CURRENT_TAB).get_attribute('data-id')}"


def wait_for_tab(page, name):
    page.locator(CURRENT_TAB, has_text=name).wait_for()


def go_to_tab(page, name):
    page.locator(".lm-DockPanel-tabBar .lm-TabBar-tab", has_text=name).click()
    wait_for_tab(page, name)


def wait_until_idle(page):
    page.locator(".jp-StatusBar-TextItem", has_text="| Idle").wait_for()


def click_link(page, ending):
    """Cells are drawn only when they come into view, so this scrolls down from the top."""
    link = page.locator(f'{shown(page)} a[href*="{ending}"]:visible').first
    scroller = page.locator(f"{shown(page)} .jp-WindowedPanel-outer")
    scroller.evaluate("panel => panel.scrollTop = 0")
    for _ in range(200):
        if link.count():
            break
        scroller.evaluate("panel => panel.scrollTop += 500")
        page.wait_for_timeout(200)
    link.click()


def answer(page, entry):
    """Follow the exercise's link, type a right answer, save it, and go back to the chapter."""
    click_link(page, f"exercises/{entry.file}")
    wait_for_tab(page, f"{entry.name}.py")
    page.locator(
        f"{shown(page)} .jp-FileEditor .cm-content", has_text=f"Exercise {entry.id}"
    ).click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(solution_source(entry.load()))
    with page.expect_response(lambda r: r.request.method == "PUT" and entry.file in r.url):
        page.keyboard.press("ControlOrMeta+s")
    go_to_tab(page, f"{entry.folder}.ipynb")


def menu(page, title, command):
    page.locator(".lm-MenuBar-item", has_text=title).click()
    page.locator(f'.lm-Menu-item[data-command="{command}"]').click()


def run_all_and_save(page, path):
    """The outputs, as the saved notebook has them."""
    cells = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    wait_until_idle(page)
    menu(page, "Run", "runmenu:run-all")
    page.locator(".jp-StatusBar-TextItem", has_text="| Busy").wait_for()
    page.wait_for_function(
        f"""() => ![...document.querySelectorAll('{shown(page)} .jp-InputPrompt')]
            .some(prompt => prompt.textContent.includes('*'))""",
        polling=500,
    )
    wait_until_idle(page)
    with page.expect_response(lambda r: r.request.method == "PUT" and path.name in r.url):
        page.keyboard.press("ControlOrMeta+s")
    saved = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    assert [c["execution_count"] for c in saved] == list(range(1, len(cells) + 1))
    outputs = [output for cell in saved for output in cell["outputs"]]
    assert not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]
    return "".join("".join(output.get("text", "")) for output in outputs)


def test_a_learner_does_an_exercise_in_the_browser(tmp_path):
    pytest.importorskip("jupyterlab")
    root = tmp_path / "my course"
    workspace.init(root)
    with browser_on_lab(sys.executable, root, tmp_path, dict(os.environ)) as page:
        wait_for_tab(page, "00_tour.ipynb")
        answer(page, find("0.1"))
        printed = run_all_and_save(page, root / "chapters/00_tour.ipynb")
        assert "0.1 row_shares: passed" in printed
        assert 'More help: course.hint("0.2")' in printed
        click_link(page, "docs/glossary.md")
        wait_for_tab(page, "glossary.md")
        page.locator(f"{shown(page)} .jp-MarkdownViewer h1", has_text="Glossary").wait_for()
