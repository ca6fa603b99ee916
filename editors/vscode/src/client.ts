// The language client, fitted to an extension that has its own commands, progress and preview.

import * as os from "node:os";
import { type ExtensionContext, type LogOutputChannel, workspace } from "vscode";
import {
  type DynamicFeature,
  ExecuteCommandRequest,
  type InitializeParams,
  LanguageClient,
  RevealOutputChannelOn,
  type StaticFeature,
} from "vscode-languageclient/node";
import { quoted } from "./messages";
import { serverSettings, servesPython } from "./settings";

export const BUILD_FILES = "**/{pom.xml,*.gradle,*.gradle.kts}";

export class Client extends LanguageClient {
  constructor(program: string, context: ExtensionContext, log: LogOutputChannel) {
    super(
      "compileloop",
      "CompileLoop",
      { command: program, args: ["lsp"], options: { cwd: os.homedir() } },
      {
        documentSelector: [
          { scheme: "file", language: "java" },
          { scheme: "file", pattern: BUILD_FILES },
          ...(servesPython() ? [{ scheme: "file", language: "python" }] : []),
        ],
        // With Workspace Trust turned off nobody was asked, so the server asks.
        initializationOptions: {
          trusted: workspace.getConfiguration().get("security.workspace.trust.enabled"),
        },
        outputChannel: log,
        traceOutputChannel: withoutKeys(log),
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: {
          // The Testing view's marks in the gutter do what the lenses do.
          provideCodeLenses: () => [],
          provideCodeActions: async (document, range, context, token, next) =>
            (await next(document, range, context, token))?.map((action) =>
              Object.assign(action, { title: quoted(action.title) }),
            ),
          workspace: {
            configuration: async ({ items }) => {
              const settings = await serverSettings(context);
              return items.map(({ section }) => (section === "compileloop" ? settings : null));
            },
          },
        },
      },
    );
  }

  /** The extension registers the server's commands itself, so that they also answer while it is down. */
  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    if (!(
      "registrationType" in feature && feature.registrationType.method === ExecuteCommandRequest.method
    )) {
      super.registerFeature(feature);
    }
  }

  protected override fillInitializeParams(params: InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = {
      compileloop: { version: 1, nextSteps: true, tests: true, fileOperations: true },
    };
    // Our status bar entry already shows the step and offers to cancel.
    params.capabilities.window = { ...params.capabilities.window, workDoneProgress: false };
  }
}

/** A verbose trace holds every message, and so the settings. */
function withoutKeys(log: LogOutputChannel): LogOutputChannel {
  const trace = (message: string) => log.trace(message.replace(/("apiKey":\s*)"(\\.|[^"\\])*"/g, '$1"…"'));
  return Object.create(log, { trace: { value: trace } }) as LogOutputChannel;
}
