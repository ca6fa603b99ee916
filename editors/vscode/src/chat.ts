// One request to a model that VS Code has.

import { type CancellationTokenSource, type LanguageModelChat, LanguageModelChatMessage } from "vscode";
import { LanguageModelTextPart, LanguageModelToolCallPart, LanguageModelToolResultPart } from "vscode";
import { describe } from "./messages";
import type { Chat, ChatMessage, ChatResult, ToolCall } from "./protocol";

const JUSTIFICATION = "CompileLoop sends the failing code, to get a repair that it then verifies.";
const WIDEST_TOKEN = 12; // characters on average; VS Code takes no limit on a reply, so we keep it

export async function complete(
  model: LanguageModelChat,
  chat: Chat,
  source: CancellationTokenSource,
): Promise<ChatResult> {
  const tools = chat.tools.map(({ parameters, ...tool }) => ({ ...tool, inputSchema: parameters }));
  const calls: ToolCall[] = [];
  let text = "";
  try {
    const options = { justification: JUSTIFICATION, tools };
    const response = await model.sendRequest(chat.messages.flatMap(turnsOf), options, source.token);
    for await (const part of response.stream) {
      if (part instanceof LanguageModelToolCallPart) {
        calls.push({ id: part.callId, name: part.name, arguments: JSON.stringify(part.input) });
      } else if (part instanceof LanguageModelTextPart) {
        text += part.value;
      }
      if (text.length > chat.maxTokens * WIDEST_TOKEN) {
        source.cancel();
        return { text, cutOff: true };
      }
    }
  } catch (error) {
    // VS Code does not say beforehand whether a model takes tools.
    const refusesTools = tools.length > 0 && /\b(tool|function)s?\b/i.test(describe(error));
    return { error: describe(error), refusesTools };
  }
  // Silence after a tool's result only means that the model has finished.
  const hasSpoken = chat.messages.some(({ role }) => role === "assistant");
  return text.trim() || calls.length > 0 || hasSpoken ? { text, calls } : { error: "its reply was empty" };
}

/** VS Code has no role for the system, and some models take the results of tools only in a turn of their own. */
function turnsOf({ role, content, calls = [], results = [] }: ChatMessage): LanguageModelChatMessage[] {
  const words = content ? [new LanguageModelTextPart(content)] : [];
  if (role === "assistant") {
    const made = calls.map(
      (call) => new LanguageModelToolCallPart(call.id, call.name, JSON.parse(call.arguments) as object),
    );
    return [LanguageModelChatMessage.Assistant([...words, ...made])];
  }
  const answers = results.map(
    (result) => new LanguageModelToolResultPart(result.id, [new LanguageModelTextPart(result.content)]),
  );
  return [answers, words]
    .filter(({ length }) => length > 0)
    .map((parts) => LanguageModelChatMessage.User(parts));
}
