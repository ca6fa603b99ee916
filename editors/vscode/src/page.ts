// A tab that shows our own HTML, and reports the clicks on its buttons.

import { Uri, ViewColumn, type WebviewPanel, window } from "vscode";
import { Html, markup } from "./html";

export class Page<Action> {
  readonly panel: WebviewPanel;
  private body = new Html("");
  private isClosed = false;

  /** `kind` is the tab's `activeWebviewPanelId`. */
  constructor(extension: Uri, kind: string, title: string, onClick: (action: Action) => unknown) {
    const media = Uri.joinPath(extension, "media");
    // The tab has no icon: ours holds a green tick, which must not stand above a guess.
    this.panel = window.createWebviewPanel(kind, title, ViewColumn.Active, {
      enableScripts: true,
      enableFindWidget: true,
      retainContextWhenHidden: true,
      localResourceRoots: [media],
    });
    const { webview } = this.panel;
    const file = (name: string) => webview.asWebviewUri(Uri.joinPath(media, name)).toString();
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
    this.panel.onDidDispose(() => (this.isClosed = true));
    webview.onDidReceiveMessage((message: Action | "loaded") =>
      message === "loaded" ? this.show(this.body) : onClick(message),
    );
    webview.html = markup`<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${file("page.css")}"><script defer src="${file("page.js")}"></script>
      </head><body></body></html>`.source;
  }

  /** Replaces the content without a reload, so that the reader keeps their place. */
  show(body: Html): void {
    this.body = body;
    if (!this.isClosed) {
      void this.panel.webview.postMessage(body.source);
    }
  }
}
