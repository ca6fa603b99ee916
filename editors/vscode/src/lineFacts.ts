// What can be asked about a line: which tests run it, and which values a test sees there.

import { Disposable, ProgressLocation, Range, ThemeColor, Uri, window, workspace } from "vscode";
import { withoutIcons } from "./messages";
import type { CoveringTest, Values } from "./protocol";
import type { Server } from "./server";
import { rangeOf } from "./testTree";

export class LineFacts implements Disposable {
  private readonly values = window.createTextEditorDecorationType({
    after: { color: new ThemeColor("editor.inlineValuesForeground"), margin: "0 0 0 3ch" },
  });
  private edits = 0;
  // Any edit may change what a test sees.
  private readonly listening = workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
    if (document.uri.scheme === "file" && contentChanges.length > 0) {
      this.edits++;
      window.visibleTextEditors.forEach((editor) => editor.setDecorations(this.values, []));
    }
  });

  constructor(private readonly server: Server) {}

  dispose(): void {
    Disposable.from(this.values, this.listening).dispose();
  }

  async showTests(place: object): Promise<void> {
    const tests = await this.ask<CoveringTest[]>("testsCovering", place, "Finding the line's tests");
    const rows = (tests ?? []).map(({ title, failed, location }) => ({
      label: `$(${failed ? "error" : "beaker"}) ${withoutIcons(title)}`,
      location,
    }));
    const title = "Tests that run this line";
    const chosen = rows.length > 0 ? await window.showQuickPick(rows, { title }) : undefined;
    if (chosen?.location) {
      const { start } = rangeOf(chosen.location.range);
      await window.showTextDocument(Uri.parse(chosen.location.uri), { selection: new Range(start, start) });
    }
  }

  /** Of the selected lines. */
  async showValues(place: object): Promise<void> {
    const [editor, edits] = [window.activeTextEditor, this.edits];
    const { start, end } = editor?.selection ?? {};
    const lines = { position: start && { line: start.line }, lastLine: end?.line };
    const found = await this.ask<Values>("values", { ...place, ...lines }, "Running a test for its values");
    if (editor && found && edits === this.edits) {
      const shown = found.lines.map(({ line, text }, index) => {
        const { end } = editor.document.lineAt(line).range;
        const contentText = index === 0 ? `${text}  (in ${found.test})` : text;
        return { range: new Range(end, end), renderOptions: { after: { contentText } } };
      });
      editor.setDecorations(this.values, shown);
    }
  }

  private ask<Result>(command: string, argument: object, title: string) {
    const location = ProgressLocation.Window;
    return window.withProgress({ location, title }, () => this.server.run<Result | null>(command, argument));
  }
}
