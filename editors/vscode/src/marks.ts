// A mark beside each line of main code, which says whether a test runs it.

import { Disposable, Range, type TextEditor, type TextEditorDecorationType, ThemeColor } from "vscode";
import { ConfigurationTarget, window, workspace } from "vscode";
import type { Mark, Marks } from "./protocol";
import type { Server } from "./server";

const PAUSE_MS = 150;
/** They differ in shape too. A border, since an icon in the gutter would be in the way of breakpoints. */
const LOOKS: Record<Mark, { colour: string; style: string }> = {
  passed: { colour: "testing.iconPassed", style: "solid" },
  failed: { colour: "testing.iconFailed", style: "double" },
  "not run": { colour: "editorWarning.foreground", style: "dashed" },
  unknown: { colour: "disabledForeground", style: "dotted" },
};

export class CoverageMarks implements Disposable {
  private readonly types = Object.entries(LOOKS).map(([state, look]) => ({ state, type: decoration(look) }));
  private readonly parts: Disposable;
  private timer?: NodeJS.Timeout;

  constructor(private readonly server: Server) {
    const refresh = () => this.refreshSoon();
    this.parts = Disposable.from(
      ...this.types.map(({ type }) => type),
      server.onTests(refresh),
      server.onDidChange(refresh),
      window.onDidChangeVisibleTextEditors(refresh),
      workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme === "file" && refresh()),
      workspace.onDidChangeConfiguration(refresh),
    );
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.parts.dispose();
  }

  async toggle(): Promise<void> {
    await workspace
      .getConfiguration("compileloop")
      .update("showCoverage", !isOn(), ConfigurationTarget.Global);
  }

  private refreshSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      window.visibleTextEditors.forEach((editor) => void this.draw(editor));
    }, PAUSE_MS);
  }

  private async draw(editor: TextEditor): Promise<void> {
    const { uri, version } = editor.document;
    const isWanted = isOn() && uri.scheme === "file" && this.server.isRunning;
    const marks = isWanted ? await this.server.run<Marks | null>("marks", { uri: uri.toString() }) : null;
    if (editor.document.version !== version) {
      return; // that edit asks again
    }
    for (const { state, type } of this.types) {
      const own = marks?.lines.filter((mark) => mark.state === state) ?? [];
      editor.setDecorations(
        type,
        own.map(({ line }) => new Range(line, 0, line, 0)),
      );
    }
  }
}

function isOn(): boolean {
  return workspace.getConfiguration("compileloop").get("showCoverage", false);
}

function decoration({ colour, style }: (typeof LOOKS)[Mark]): TextEditorDecorationType {
  return window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: new ThemeColor(colour),
    borderStyle: `none none none ${style}`,
    borderWidth: style === "double" ? "5px" : "3px",
  });
}
