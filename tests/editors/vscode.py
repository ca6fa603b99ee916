"""Real VS Code, as code-server in Chromium, with the packaged extension."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile

from playwright.sync_api import Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from tests.editors.tools import (
    PATIENCE,
    REPOSITORY,
    end_process_tree,
    on_path,
    picture_file,
    tool,
    user_environment,
    wait_until,
)

VSIX = REPOSITORY / "editors/vscode/compileloop.vsix"
SETTINGS = {
    "workbench.startupEditor": "none",
    "window.autoDetectColorScheme": True,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.cursorBlinking": "solid",
    "workbench.reduceMotion": "on",
    "files.autoSave": "off",
    "git.enabled": False,
    "telemetry.telemetryLevel": "off",
    "remote.autoForwardPorts": False,
    "extensions.ignoreRecommendations": True,
    "security.workspace.trust.startupPrompt": "never",
}
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 720, "height": 700}
RETRY_MS = 30_000
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


class VsCode:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.status = page.locator('[id="compileloop.compileloop.status"]')
        self.cancel_button = page.locator('[id="compileloop.compileloop.cancel"]')
        self.squiggles = page.locator(".squiggly-error")
        # The page in the active tab: a preview, the set-up check or a report.
        self.webview = page.locator("iframe.webview:visible")
        self.preview = self.webview.content_frame.locator("#active-frame").content_frame.locator("body")
        self.picker = page.locator(".quick-input-widget")
        self.editor = page.locator(".editor-instance > .monaco-editor .view-lines")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def pick(self, text: str) -> None:
        self.picker.locator(".monaco-list-row", has_text=text).first.click()

    def _retry(self, steps: Callable[[], None]) -> None:
        """Palettes and menus show what existed when they opened, and close when something takes the focus.

        That can happen up to the last moment, so `steps` reach from opening one to the click in it.
        """
        timeouts: list[PlaywrightTimeout] = []

        def got_through() -> bool:
            self.page.set_default_timeout(RETRY_MS)
            try:
                steps()
            except PlaywrightTimeout as timeout:
                timeouts.append(timeout)
                return False
            finally:
                self.page.set_default_timeout(PATIENCE * 1000)
            return True

        wait_until(got_through, lambda: str(timeouts[-1]))

    def _search(self, query: str, text: str) -> None:
        def choose() -> None:
            self.press("Escape", "F1")
            self.picker.locator("input").first.fill(query)
            self.pick(text)

        self._retry(choose)

    def run(self, command: str) -> None:
        self._search(f">{command}", command)

    def open(self, name: str) -> None:
        self._search(name, name)
        expect(self.page.locator(".tab.active")).to_contain_text(name)
        expect(self.editor).to_be_visible()

    def trust(self) -> None:
        def grant() -> None:
            self.page.locator('[id="status.workspaceTrust"]').click()
            self.page.locator(
                ".workspace-trust-editor .monaco-button", has_text=re.compile("^Trust")
            ).first.click()
            self.status.filter(has_not_text="not trusted").wait_for()

        self._retry(grant)
        self.run("View: Close All Editors")

    def _in_notifications(self, text: str | re.Pattern[str]) -> Locator:
        """The notification centre, since a toast may vanish before a slow machine clicks it."""
        centre = self.page.locator(".notifications-center.visible")
        if not centre.count():
            self.page.locator('[id="status.notifications"]').click()
        return centre.locator(".notification-list-item", has_text=text).first

    def see_notification(self, text: str | re.Pattern[str]) -> None:
        self._retry(lambda: self._in_notifications(text).wait_for())

    def answer(self, text: str, button: str) -> None:
        self._retry(lambda: self._in_notifications(text).locator(".monaco-button", has_text=button).click())

    def clear_notifications(self) -> None:
        self.run("Notifications: Clear All Notifications")

    def quick_fix(self, title: str, before_the_click: Callable[[], None] = lambda: None) -> None:
        """Chooses a quick fix of the first problem in the open file."""

        def choose() -> None:
            self.press("Escape")
            self.editor.click(position={"x": 300, "y": 8})
            self.press("F8")
            self.page.locator(".marker-widget").wait_for()
            self.press("Escape", "Control+.")
            self._action(title).wait_for()
            self.picture("quick-fix")
            before_the_click()
            self.choose_action(title)

        expect(self.squiggles.first).to_be_attached()
        self._retry(choose)

    def _action(self, title: str) -> Locator:
        return self.page.locator(".action-widget .monaco-list-row.action", has_text=title).first

    def choose_action(self, title: str) -> None:
        # A layer over the list takes clicks until the mouse moves.
        self._action(title).hover(position={"x": 30, "y": 5}, force=True)
        self._action(title).click()

    def go_to_line(self, line: int) -> None:
        self._search(f":{line}", f"line {line}")

    def wait_for_status(self, text: str) -> None:
        """With nothing after it, such as a running build."""
        expect(self.status).to_have_text(f"CompileLoop: {text}")

    def wait_for_marks(self, **wanted: int) -> None:
        """The coverage marks, counted by the style of their border."""

        def marks() -> Counter[str]:
            drawn = self.page.locator(".editor-instance .view-overlays [class*=TextEditorDecorationType]")
            return Counter(drawn.evaluate_all("all => all.map(one => getComputedStyle(one).borderLeftStyle)"))

        wait_until(lambda: marks() == wanted, lambda: f"The marks are {marks()}")

    def wait_for_inline_text(self, part: str) -> None:
        """An empty one waits until there is none."""

        def text() -> str:
            drawn = self.editor.locator("[class*=TextEditorDecorationType]")
            return "".join(
                drawn.evaluate_all("all => all.map(one => getComputedStyle(one, '::after').content)")
            )

        wait_until(lambda: part in text() if part else not text(), text)

    def accept(self, label: str = "Accept") -> None:
        """The files are saved before the extension shows one of them, which takes the focus."""
        self.button(label).click()
        expect(self.page.locator(".statusbar")).to_contain_text("Undo reverts it")

    def review(self) -> None:
        self.status.click()
        expect(self.preview.locator(".added").first).to_be_visible()

    def button(self, label: str) -> Locator:
        return self.preview.get_by_role("button", name=label, exact=True)

    def gutter_marks(self, state: str) -> Locator:
        return self.page.locator(f".testing-run-glyph.codicon-testing-{state}-icon")

    def show_failed_test(self) -> None:
        self.gutter_marks("failed").last.click(button="right")
        self.page.get_by_role("menuitem", name="Reveal in Test Explorer").hover()
        self.press("Enter")

    def test_row(self, name: str, state: str = "") -> Locator:
        """In the Testing view."""
        return self.page.locator(f'.test-explorer .monaco-list-row[aria-label^="{name} ({state}"]')

    def picture(self, state: str, *, also_light_and_narrow: bool = False) -> None:
        if not (file := picture_file(f"vscode-{state}.png")):
            return
        self.page.screenshot(path=file)
        if also_light_and_narrow:
            self._look("light", NARROW)
            self.page.screenshot(path=file.with_stem(f"{file.stem}-light"))
            self._look("dark", WIDE)

    def _look(self, scheme: str, size: dict[str, int]) -> None:
        self.page.emulate_media(color_scheme=scheme)
        self.page.set_viewport_size(size)
        self.page.locator(f".monaco-workbench.{'vs' if scheme == 'light' else 'vs-dark'}").wait_for()
        self.page.wait_for_timeout(700)


def _packed(extension: Path, package: Path) -> Path:
    with ZipFile(package, "w") as archive:
        for file in extension.iterdir():
            archive.write(file, f"extension/{file.name}")
    return package


@contextmanager
def vscode(
    folder: Path, project: Path, settings: dict[str, object], scale: float = 1, beside: Path | None = None
) -> Iterator[VsCode]:
    """`beside` is the folder of another extension to install."""
    assert VSIX.is_file(), "Build the extension first: npm ci && npm run package, in editors/vscode."
    for level, values in (("User", SETTINGS), ("Machine", settings)):
        (folder / "data" / level).mkdir(parents=True)
        (folder / "data" / level / "settings.json").write_text(json.dumps(values))
    (folder / "config.yaml").write_text("auth: none\n")
    program = [
        tool("code-server", "bin/node"),
        tool("code-server", "share/code-server/out/node/entry.js"),
        *("--config", folder / "config.yaml"),
        *("--user-data-dir", folder / "data"),
        *("--extensions-dir", folder / "extensions"),
    ]
    environment = {**user_environment(), "EXTENSIONS_GALLERY": "{}", "XDG_DATA_HOME": str(folder / "xdg")}
    environment["VSCODE_CLI"] = "1"  # as when started from a terminal; else a login shell sets the PATH
    packages = [VSIX, _packed(beside, folder / "beside.vsix")] if beside else [VSIX]
    installs = [part for package in packages for part in ("--install-extension", package)]
    subprocess.run([*program, *installs], env=environment, check=True)

    log = folder / "code-server.log"
    options = [
        "--bind-addr",
        "127.0.0.1:0",
        "--disable-telemetry",
        "--disable-update-check",
        "--disable-proxy",
    ]
    with log.open("wb") as output:
        server = subprocess.Popen([*program, *options], env=environment, stdout=output, stderr=output)
    try:
        listening = re.compile(r"listening on (http://127\.0\.0\.1:\d+)/")
        wait_until(lambda: listening.search(log.read_text()), log.read_text)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=on_path("chromium"), args=QUIET_BROWSER)
            page = browser.new_page(viewport=WIDE, color_scheme="dark", device_scale_factor=scale)
            page.set_default_timeout(PATIENCE * 1000)
            expect.set_options(timeout=PATIENCE * 1000)
            page.goto(f"{listening.search(log.read_text())[1]}/?folder={quote(str(project))}")
            # Without a GPU, one spinning icon takes much of a core from Maven.
            page.add_style_tag(content="* { animation: none !important; }")
            editor = VsCode(page)
            try:
                expect(editor.status).to_be_visible()
                yield editor
            except Exception:
                editor.picture("failure")
                print(page.locator("body").inner_text())
                for file in folder.rglob("CompileLoop.log"):
                    print(file.read_text())
                raise
    finally:
        end_process_tree(server.pid)
        server.wait()
