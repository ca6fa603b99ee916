// A repair's steps as they happen, for whoever wants to watch a model or an agent at work.

import { commands, type Disposable, type Uri } from "vscode";
import { button, type Html, markup, prose } from "./html";
import { Page } from "./page";
import type { Status } from "./protocol";
import type { Server } from "./server";

type Click = { command: "cancel" | "review" };

export class Steps implements Disposable {
  private page?: Page<Click>;
  private readonly listening: Disposable;

  constructor(
    private readonly extension: Uri,
    private readonly server: Server,
  ) {
    this.listening = server.onDidChange(() => this.draw());
  }

  dispose(): void {
    this.listening.dispose();
  }

  show(): void {
    if (this.page) {
      this.page.panel.reveal();
    } else {
      const clicked = ({ command }: Click) => commands.executeCommand(`compileloop.${command}`);
      this.page = new Page(this.extension, "compileloop.steps", "Repair steps", clicked);
      this.page.panel.onDidDispose(() => (this.page = undefined));
    }
    this.draw();
  }

  private draw(): void {
    this.page?.show(view(this.server.condition as Partial<Status>));
  }
}

/** The newest step comes first, so that it stays in sight. */
function view({ state, steps = [], offer }: Partial<Status>): Html {
  const isRunning = state === "repairing";
  const heading = isRunning ? "The repair is running" : "No repair is running";
  return markup`
    <header class="${isRunning ? "waiting" : "outdated"}">
      <div><h1>${heading}</h1></div>
      <nav>
        ${offer && button("Review", { command: "review" }, "primary")}
        ${isRunning && button("Cancel", { command: "cancel" })}
      </nav>
    </header>
    <ol reversed>${[...steps].reverse().map((step) => markup`<li>${prose(step)}</li>`)}</ol>`;
}
