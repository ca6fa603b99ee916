// The menu, and the commands that show what the server knows.

import { commands, Uri, window } from "vscode";
import { oneLine, tell, withoutIcons } from "./messages";
import type { Finding, Run } from "./protocol";
import type { Server } from "./server";

const MENU = [
  ["repairAll", "$(tools) Repair all"],
  ["check", "$(beaker) Check now, with all tests"],
  ["log", "$(output) Show the build log"],
  ["runs", "$(history) Open a past run…"],
  ["chooseModel", "$(hubot) Choose a model…"],
  ["doctor", "$(pulse) Check the set-up"],
  ["restart", "$(debug-restart) Restart the server"],
] as const;

export async function showMenu(server: Server): Promise<void> {
  const { state, message } = server.condition;
  if (state === "restricted" || state === "missing" || state === "stopped") {
    return server.explain();
  }
  const busy = state === "building" || state === "repairing";
  const rows = busy ? [["cancel", "$(debug-stop) Cancel"] as const, ...MENU] : MENU;
  const items = rows.map(([command, label]) => ({ command, label }));
  const chosen = await window.showQuickPick(items, { title: "CompileLoop", placeHolder: oneLine(message) });
  if (chosen) {
    await commands.executeCommand(`compileloop.${chosen.command}`);
  }
}

export async function showLog(server: Server, place: object): Promise<void> {
  const log = await server.run<{ uri: string } | null>("log", place);
  if (log) {
    await window.showTextDocument(Uri.parse(log.uri));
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
    label: withoutIcons(oneLine(run.summary)),
    description: run.status.toLowerCase().replaceAll("_", " "),
    detail: new Date(run.started).toLocaleString(),
    report: Uri.parse(run.reportUri),
  }));
  const chosen = await window.showQuickPick(items, { title: "Past runs", matchOnDescription: true });
  if (chosen) {
    await window.showTextDocument(chosen.report);
  }
}

export async function showDoctor(server: Server, place: object): Promise<void> {
  const findings = await server.run<Finding[] | null>("doctor", place);
  if (!findings) {
    return;
  }
  const items = findings.map(({ name, ok, required, detail, remedy }) => ({
    label: `$(${ok ? "pass" : required ? "error" : "info"}) ${withoutIcons(name)}`,
    description: withoutIcons(oneLine(detail)),
    detail: !ok && remedy ? withoutIcons(oneLine(remedy)) : undefined,
    whole: `${name}: ${detail} ${(!ok && remedy) || ""}`,
  }));
  const chosen = await window.showQuickPick(items, { title: "CompileLoop set-up" });
  if (chosen) {
    tell("info", chosen.whole); // a row cuts long text off
  }
}
