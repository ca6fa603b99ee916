// Wires the parts together and names the commands.

import { setTimeout } from "node:timers/promises";
import { commands, env, type ExtensionContext, Uri, window, workspace } from "vscode";
import { Doctor } from "./doctor";
import { LineFacts } from "./lineFacts";
import { CoverageMarks } from "./marks";
import { chooseModel, setApiKey } from "./models";
import { Offers } from "./offers";
import { openRun, showMenu, showText } from "./pickers";
import { Preview } from "./preview";
import type { Offer } from "./protocol";
import { Review } from "./review";
import { Server } from "./server";
import { LAUNCH_SETTINGS } from "./settings";
import { statusBar } from "./statusBar";
import { Steps } from "./steps";
import { Tests } from "./testView";

const WALKTHROUGHS_READ_MS = 700;

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const offers = new Offers();
  const server = new Server(context, offers);
  const preview = new Preview(context.extensionUri, offers);
  const review = new Review(server, offers, preview);
  const doctor = new Doctor(context.extensionUri, server);
  const steps = new Steps(context.extensionUri, server);
  const marks = new CoverageMarks(server);
  const lineFacts = new LineFacts(server);

  const onOffer = (action: (offer: Offer) => unknown) => (argument: unknown) => {
    const offer = review.choose(argument);
    return offer && action(offer);
  };
  const handlers: Record<string, (argument: unknown) => unknown> = {
    repair: (argument) => server.run("repair", place(argument)),
    repairAll: (argument) => server.run("repairAll", place(argument)),
    implement: (argument) => server.run("implement", place(argument)),
    askModel: (argument) => server.models.ask(place(argument)),
    writeTest: (argument) => server.models.writeTest(place(argument)),
    reproduce: async () =>
      server.models.writeTest({ ...place(undefined), stackTrace: await selectedOrCopied() }),
    upgradeJava: (argument) => server.run("upgradeJava", place(argument)),
    check: (argument) => server.run("check", place(argument)),
    runTests: (argument) => server.run("runTests", place(argument)),
    allowOutsideTests: (argument) => server.run("allowOutsideTests", place(argument)),
    holdOutsideTests: (argument) => server.run("holdOutsideTests", place(argument)),
    toggleCoverage: () => marks.toggle(),
    testsCovering: (argument) => lineFacts.showTests(place(argument)),
    values: (argument) => lineFacts.showValues(place(argument)),
    dismissGap: (argument) => server.run("dismissGap", place(argument)),
    steps: () => steps.show(),
    cancel: () => server.run("cancel"),
    review: onOffer((offer) => preview.open(offer)),
    accept: onOffer((offer) => review.accept(offer)),
    reject: onOffer((offer) => server.run("reject", { offer: offer.id })),
    another: onOffer((offer) => server.run("another", { offer: offer.id })),
    includeTests: onOffer((offer) => server.run("includeTests", { offer: offer.id })),
    undo: (argument) => review.undo(argument),
    save: (argument) => (argument as { uris: string[] }).uris.map((uri) => workspace.save(Uri.parse(uri))),
    log: (argument) => showText(server, "log", place(argument)),
    output: (argument) => showText(server, "output", place(argument)),
    runs: (argument) => openRun(server, place(argument)),
    doctor: (argument) => doctor.show(place(argument)),
    chooseModel: () => chooseModel(server, context.secrets),
    setApiKey: () => setApiKey(context.secrets),
    restart: () => server.start(),
    walkthrough: () => openWalkthrough(`${context.extension.id}#start`),
    menu: () => showMenu(server),
  };

  context.subscriptions.push(
    ...Object.entries(handlers).map(([name, run]) => commands.registerCommand(`compileloop.${name}`, run)),
    server.log,
    preview,
    steps,
    marks,
    lineFacts,
    new Tests(server),
    statusBar(server, offers),
    offers.onDidChange((change) => review.announce(change)),
    workspace.onDidCreateFiles(({ files }) => offers.filesCreated(files)),
    workspace.onDidGrantWorkspaceTrust(() => server.condition.state !== "dormant" && server.start()),
    context.secrets.onDidChange(() => server.settingsChanged()),
    workspace.onDidChangeConfiguration(async (event) => {
      if (
        [...LAUNCH_SETTINGS, "enablePython"].some((name) => event.affectsConfiguration(`compileloop.${name}`))
      ) {
        await server.start();
      } else if (event.affectsConfiguration("compileloop")) {
        await server.settingsChanged();
      }
    }),
  );
  running = server;
  void server.startIfWanted();
}

/** VS Code reads the walkthroughs of extensions only once it has opened one, and shows its own meanwhile. */
async function openWalkthrough(id: string): Promise<void> {
  await commands.executeCommand("workbench.action.openWalkthrough", id);
  await setTimeout(WALKTHROUGHS_READ_MS);
  await commands.executeCommand("workbench.action.openWalkthrough", id);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

async function selectedOrCopied(): Promise<string> {
  const editor = window.activeTextEditor;
  return editor?.document.getText(editor.selection) || (await env.clipboard.readText());
}

/** A quick fix brings its own argument. Keys and the palette mean the cursor. */
function place(argument: unknown): object {
  if (argument && typeof argument === "object" && !(argument instanceof Uri)) {
    return argument;
  }
  const editor = window.activeTextEditor;
  // A log or a report may be on screen, and belongs to no project.
  if (editor?.document.uri.scheme !== "file" || !workspace.getWorkspaceFolder(editor.document.uri)) {
    return {};
  }
  const { line, character } = editor.selection.active;
  return { uri: editor.document.uri.toString(), position: { line, character } };
}
