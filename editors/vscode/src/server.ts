// Starts and stops the server, and says why it is not running.

import { commands, EventEmitter, type ExtensionContext, Range, Uri, window, workspace } from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  MessageType,
  ShowMessageNotification,
  ShowMessageRequest,
  State,
} from "vscode-languageclient/node";
import { BUILD_FILES, Client } from "./client";
import { EditorModels } from "./editorModels";
import { Installation } from "./install";
import { ask, describe, type Level, tell } from "./messages";
import type { ApplyResult, Chat, Failure, Offer, Status, TestsChanged } from "./protocol";
import { servesPython } from "./settings";

/** The server's status, or why there is none. */
export type Condition =
  Status | { state: "dormant" | "restricted" | "missing" | "starting" | "stopped"; message: string };

export interface OfferHandler {
  update(offer: Offer): void;
  apply(offer: Offer): Promise<ApplyResult>;
  clear(): void;
}

export class Server {
  condition: Condition = { state: "dormant", message: "Not started" };
  readonly log = window.createOutputChannel("CompileLoop", { log: true });
  private readonly changed = new EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly testsChanged = new EventEmitter<TestsChanged | undefined>();
  /** Gives undefined when the server has gone. */
  readonly onTests = this.testsChanged.event;
  readonly models: EditorModels;
  private client?: Client;
  private starting = Promise.resolve();
  private isAwake = false;

  constructor(
    private readonly context: ExtensionContext,
    private readonly offers: OfferHandler,
  ) {
    this.models = new EditorModels(context.globalState, this);
  }

  /** Starts the server, or starts it again. `install` is the user's consent to a private installation. */
  start(install = false): Promise<void> {
    this.isAwake = true;
    this.starting = this.starting.then(() => this.launch(install)).catch((error) => this.fail(error));
    return this.starting;
  }

  /** Any Python project activates the extension. Whoever has not turned Python on must notice nothing of that. */
  async startIfWanted(): Promise<void> {
    const wanted = servesPython() || (await workspace.findFiles(BUILD_FILES, null, 1)).length > 0;
    if (wanted) {
      await this.wake();
    }
  }

  private wake(): Promise<void> {
    return this.isAwake ? this.starting : this.start();
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    this.forget();
    // Time for the server to end a running build.
    await client?.dispose(10_000).catch((error) => this.log.warn(describe(error)));
  }

  get isRunning(): boolean {
    return this.client?.isRunning() ?? false;
  }

  /** Runs one of the server's commands. Gives undefined, and says why, if the server is not running. */
  async run<Result>(command: string, argument: object = {}): Promise<Result | undefined> {
    await this.wake();
    if (!this.client?.isRunning()) {
      this.explain();
      return undefined;
    }
    const params = { command: `compileloop.${command}`, arguments: [argument] };
    return (await this.client.sendRequest(ExecuteCommandRequest.type, params)) as Result;
  }

  async settingsChanged(): Promise<void> {
    if (this.client?.isRunning()) {
      await this.client.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
    }
  }

  /** Says why the server is not running, with the remedy as a button. */
  explain(): void {
    const { state, message } = this.condition;
    const settings = () => commands.executeCommand("workbench.action.openSettings", "compileloop Path");
    if (state === "restricted") {
      tell("info", message, { "Manage Trust": () => commands.executeCommand("workbench.trust.manage") });
    } else if (state === "missing") {
      tell("info", message, { Install: () => this.start(true), "Use My Own": settings });
    } else {
      const retry = () => this.start(true);
      tell("error", message, { "Try Again": retry, "Show Log": () => this.log.show(), Settings: settings });
    }
  }

  private async launch(install: boolean): Promise<void> {
    await this.stop();
    if (!workspace.isTrusted) {
      const message = "A build runs the project's code, so CompileLoop waits until you trust this workspace.";
      return this.become({ state: "restricted", message });
    }
    const installation = new Installation(this.context, this.log);
    if (!installation.find() && (install || installation.wanted)) {
      this.become({ state: "starting", message: "Installing" });
      await installation.install();
    }
    const program = installation.find();
    if (!program) {
      const message =
        "CompileLoop needs its server. Install it into a private environment? This downloads its Python dependencies.";
      this.become({ state: "missing", message });
      return this.explain();
    }
    this.become({ state: "starting", message: "Starting" });
    this.log.info(`Starting ${program}`);
    this.client = this.connect(program);
    await this.client.start();
  }

  private connect(program: string): Client {
    const client = new Client(program, this.context, this.log);
    client.onNotification("compileloop/status", (status: Status) => this.become(status));
    client.onNotification("compileloop/offer", (offer: Offer) => this.offers.update(offer));
    client.onRequest("compileloop/apply", (offer: Offer) => this.offers.apply(offer));
    client.onNotification("compileloop/failure", (failure: Failure) => this.showFailure(failure));
    client.onNotification("compileloop/tests", (change: TestsChanged) => this.testsChanged.fire(change));
    client.onRequest("compileloop/chat", (chat: Chat) => this.models.chat(chat));
    client.onNotification("compileloop/cancelChat", ({ id }: Pick<Chat, "id">) => this.models.cancel(id));
    client.onNotification(ShowMessageNotification.type, ({ type, message }) => tell(level(type), message));
    client.onRequest(ShowMessageRequest.type, async ({ type, message, actions = [] }) => {
      const chosen = await ask(level(type), message, ...actions.map((action) => action.title));
      return actions.find((action) => action.title === chosen) ?? null;
    });
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client) {
        return;
      }
      if (newState === State.Stopped) {
        this.forget();
        this.become({ state: "stopped", message: "The CompileLoop server stopped. Its log says why." });
      } else if (newState === State.Running) {
        this.become({ state: "idle", problems: 0, message: "Nothing was built yet", offer: null });
      }
    });
    return client;
  }

  private forget(): void {
    this.offers.clear();
    this.testsChanged.fire(undefined);
  }

  private showFailure({ level, message, next }: Failure): void {
    if ("uri" in next) {
      const selection = new Range(next.line, 0, next.line, 0);
      tell(level, message, {
        [next.title]: () => window.showTextDocument(Uri.parse(next.uri), { selection }),
      });
    } else if (next.command === "compileloop.askModel") {
      this.models.offer(message, next.argument);
    } else {
      tell(level, message, { [next.title]: () => commands.executeCommand(next.command, next.argument) });
    }
  }

  private fail(error: unknown): void {
    this.log.error(describe(error));
    this.become({ state: "stopped", message: `CompileLoop cannot start. ${describe(error)}` });
    this.explain();
  }

  private become(condition: Condition): void {
    this.condition = condition;
    this.changed.fire();
  }
}

function level(type: MessageType): Level {
  return type === MessageType.Error ? "error" : type === MessageType.Warning ? "warning" : "info";
}
