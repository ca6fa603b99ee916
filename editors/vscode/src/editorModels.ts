// Whom to ask: a model that VS Code has, or a coding agent. None is sent code before the user has clicked for that.

import { CancellationTokenSource, type LanguageModelChat, lm, type Memento, window } from "vscode";
import { complete } from "./chat";
import { tell, withoutIcons } from "./messages";
import type { Agent, Chat, ChatResult, EditorModel } from "./protocol";
import type { Server } from "./server";
import { userSetting } from "./settings";

const LAST_CHOICE = "lastAsked";
/** They list models for their own chat sessions, which give an extension an empty reply. */
const MUTE_VENDORS = ["copilotcli", "claude-code"];

interface Choice {
  title: string;
  destination: string;
  /** For `compileloop.askModel`. */
  argument: { model?: EditorModel; agent?: string };
}

export class EditorModels {
  private readonly allowed = new Map<string, LanguageModelChat>();
  private readonly running = new Map<string, CancellationTokenSource>();

  constructor(
    private readonly memory: Memento,
    private readonly server: Pick<Server, "run">,
  ) {}

  /** The choice of the last time takes one click, since the message can say where the code goes. */
  offer(message: string, place: object): void {
    const last = this.memory.get<Choice>(LAST_CHOICE);
    const choose = () => this.ask(place);
    if (last) {
      tell("warning", `${message} Asking ${last.title} sends parts of your code to ${last.destination}.`, {
        "Ask a Model": () => this.ask(place, last),
        "Choose Another": choose,
      });
    } else {
      tell("warning", message, { "Ask a Model": choose });
    }
  }

  /** A model or an agent that the settings name writes it without a further question. */
  async writeTest(argument: object): Promise<void> {
    const isChosen = userSetting("model") || userSetting("agent");
    await (isChosen ? this.server.run("writeTest", argument) : this.ask(argument, undefined, "writeTest"));
  }

  /** `command` is the server's that needs a model. Given none, the server offers Ollama's. */
  async ask(place: object, announced?: Choice, command = "askModel"): Promise<void> {
    if ("agent" in place) {
      return void (await this.server.run(command, place)); // its quick fix has said where the code goes
    }
    const models = (await lm.selectChatModels()).filter(({ vendor }) => !MUTE_VENDORS.includes(vendor));
    const agents = (await this.server.run<Agent[]>("agents")) ?? [];
    const choices = [...agents.map(ofAgent), ...models.map(ofModel)];
    let choice = choices.find((other) => JSON.stringify(other) === JSON.stringify(announced));
    if (!choice && choices.length > 0) {
      const ollama = { label: "A model on Ollama…", choice: undefined };
      const title = "The model or coding agent to ask";
      const chosen = await window.showQuickPick([...choices.map(rowOf), ollama], { title });
      if (!chosen) {
        return;
      }
      choice = chosen.choice;
    }
    const model = models.find((other) => keyOf(other) === choice?.argument.model?.id);
    if (model) {
      this.allowed.set(keyOf(model), model);
    }
    await this.memory.update(LAST_CHOICE, choice);
    await this.server.run(command, { ...place, ...(choice?.argument ?? { ollama: true }) });
  }

  async chat(chat: Chat): Promise<ChatResult> {
    const model = this.allowed.get(chat.model);
    if (!model) {
      return { error: "you have not chosen it" };
    }
    const source = new CancellationTokenSource();
    this.running.set(chat.id, source);
    const result = await complete(model, chat, source);
    const hasFailed = "error" in result && !result.refusesTools && !source.token.isCancellationRequested;
    this.running.delete(chat.id);
    source.dispose();
    if (hasFailed) {
      await this.memory.update(LAST_CHOICE, undefined);
    }
    return result;
  }

  cancel(id: string): void {
    this.running.get(id)?.cancel();
  }
}

/** Two vendors may have models with one id. */
function keyOf(model: LanguageModelChat): string {
  return `${model.vendor}/${model.id}`;
}

function ofModel(chat: LanguageModelChat): Choice {
  const destination = `${chat.vendor}, through VS Code`;
  const model = {
    id: keyOf(chat),
    name: chat.name,
    destination,
    window: chat.maxInputTokens,
    takesTools: true,
  };
  return { title: chat.name, destination, argument: { model } };
}

function ofAgent({ name, title, destination }: Agent): Choice {
  return { title, destination, argument: { agent: name } };
}

function rowOf(choice: Choice) {
  return {
    label: `$(${choice.argument.agent ? "terminal" : "hubot"}) ${withoutIcons(choice.title)}`,
    description: `sends parts of your code to ${withoutIcons(choice.destination)}`,
    choice,
  };
}
