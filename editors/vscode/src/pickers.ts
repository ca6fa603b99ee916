// The menu, and the commands that show what the server knows.

import { commands, Uri, window } from "vscode";
import { oneLine, quoted, tell, withoutIcons } from "./messages";
import type { Run, Status } from "./protocol";
import type { Server } from "./server";

const RUN_WAITING = ["allowOutsideTests", "$(database) Run the waiting tests on save"] as const;
const CANCEL = ["cancel", "$(debug-stop) Cancel"] as const;
const MENU = [
  ["repairAll", "$(tools) Repair all"],
  ["check", "$(beaker) Check now, with all tests"],
  ["toggleCoverage", "$(coverage) Show or hide the coverage marks"],
  ["upgradeJava", "$(arrow-up) Upgrade Java…"],
  ["log", "$(output) Show the build log"],
  ["runs", "$(history) Open a past run…"],
  ["chooseModel", "$(hubot) Choose a model…"],
  ["doctor", "$(pulse) Check the set-up"],
  ["walkthrough", "$(book) How it works"],
  ["restart", "$(debug-restart) Restart the server"],
] as const;

const RUN_ICONS: Record<string, string> = {
  VERIFIED_CANDIDATE: "pass",
  VERIFIED: "pass",
  PASSED: "pass",
  ALREADY_PASSING: "pass",
  PARTIAL: "warning",
  CANCELLED: "circle-slash",
};

export async function showMenu(server: Server): Promise<void> {
  const { state, message } = server.condition;
  if (state === "restricted" || state === "missing" || state === "stopped") {
    return server.explain();
  }
  const { tests, waiting } = server.condition as Partial<Status>;
  const busy = state === "building" || state === "repairing" || tests === "running";
  const rows = [...(waiting ? [RUN_WAITING] : []), ...(busy ? [CANCEL] : []), ...MENU];
  const items = rows.map(([command, label]) => ({ command, label }));
  const chosen = await window.showQuickPick(items, {
    title: "CompileLoop",
    placeHolder: oneLine(quoted(message)),
  });
  if (chosen) {
    await commands.executeCommand(`compileloop.${chosen.command}`);
  }
}

/** Opens the file that one of the server's commands writes. */
export async function showText(server: Server, command: string, place: object): Promise<void> {
  const text = await server.run<{ uri: string } | null>(command, place);
  if (text) {
    await window.showTextDocument(Uri.parse(text.uri));
  }
}

export async function openRun(server: Server, place: object): Promise<void> {
  const runs = await server.run<Run[] | null>("runs", place);
  if (!runs) {
    return;
  }
  if (runs.length === 0) {
    return tell("info", "This project has no past runs yet.");
  }
  const items = runs.map((run) => ({
    label: `$(${run.outcome === "guess" ? "warning" : (RUN_ICONS[run.status] ?? "error")}) ${plain(run.subject || run.summary)}`,
    description: run.outcome ?? run.status.toLowerCase().replaceAll("_", " "),
    detail: `${new Date(run.started).toLocaleString()} · ${plain(run.summary)}`,
    report: Uri.parse(run.reportUri),
  }));
  const chosen = await window.showQuickPick(items, { title: "Past runs", matchOnDescription: true });
  if (chosen) {
    await commands.executeCommand("markdown.showPreview", chosen.report);
  }
}

function plain(text: string): string {
  return withoutIcons(oneLine(quoted(text)));
}
