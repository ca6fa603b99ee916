// The set-up check, on a page where no remedy is cut off.

import { commands, type Uri } from "vscode";
import { button, type Html, markup, prose } from "./html";
import { Page } from "./page";
import type { Finding } from "./protocol";
import type { Server } from "./server";

type Click = { action: "again" | "model" };

export class Doctor {
  private page?: Page<Click>;
  private place: object = {};

  constructor(
    private readonly extension: Uri,
    private readonly server: Server,
  ) {}

  async show(place: object): Promise<void> {
    this.place = place;
    if (this.page) {
      this.page.panel.reveal();
    } else {
      this.page = new Page(this.extension, "compileloop.doctor", "CompileLoop set-up", (click: Click) =>
        this.clicked(click),
      );
      this.page.panel.onDidDispose(() => (this.page = undefined));
    }
    await this.check();
  }

  private async clicked({ action }: Click): Promise<void> {
    if (action === "model") {
      await commands.executeCommand("compileloop.chooseModel");
    }
    await this.check();
  }

  private async check(): Promise<void> {
    this.page?.show(banner("waiting", "…", "Checking the JDK, the build and the model"));
    let findings;
    try {
      findings = await this.server.run<Finding[] | null>("doctor", this.place);
    } finally {
      this.page?.show(findings ? view(findings) : banner("bad", "✖", "The check could not run"));
    }
  }
}

function banner(tone: string, sign: string, text: string): Html {
  const again = button("Check Again", sign === "…" ? undefined : { action: "again" });
  return markup`<header class="${tone}"><h1><span class="sign">${sign}</span> ${text}</h1>${again}</header>`;
}

function verdict(missing: Finding[], optional: Finding[]): Html {
  if (missing.length > 0) {
    return banner("bad", "✖", "Repairs cannot run yet");
  }
  return optional.some(({ name }) => name === "Build")
    ? banner("waiting", "○", "The tools are there, but the build has no result yet")
    : banner("good", "✔", "Ready to repair");
}

function view(findings: Finding[]): Html {
  const missing = findings.filter(({ ok, required }) => !ok && required);
  const optional = findings.filter(({ ok, required }) => !ok && !required);
  const problem = ({ name, required, detail, remedy }: Finding) =>
    markup`<div class="callout ${required ? "bad" : "waiting"}">
      <b>${name}${!required && name !== "Build" && " (optional)"}</b><p>${prose(detail)}</p><p>${prose(remedy ?? "")}</p>
      ${name === "Model" && button("Choose a Model…", { action: "model" }, "link")}
    </div>`;
  const fine = ({ name, detail }: Finding) =>
    markup`<dt><span class="good sign">✔</span> ${name}</dt><dd>${prose(detail)}</dd>`;
  return markup`
    ${verdict(missing, optional)}
    ${missing.map(problem)}
    <dl>${findings.filter(({ ok }) => ok).map(fine)}</dl>
    ${optional.map(problem)}`;
}
