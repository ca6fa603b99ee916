// Choosing a model, and keeping its API key in the system's secret storage.

import { ConfigurationTarget, type QuickPickItem, QuickPickItemKind, type SecretStorage } from "vscode";
import { window, workspace } from "vscode";
import { oneLine, tell, withoutIcons } from "./messages";
import type { Models } from "./protocol";
import type { Server } from "./server";
import { apiKeyName, endpoint, userSetting } from "./settings";

interface Choice extends QuickPickItem {
  provider?: string;
  model?: string;
  isFault?: boolean;
}

const NO_LOCAL_MODEL = "Ollama has no model. Run `ollama pull qwen2.5-coder:7b` to get one.";

export async function chooseModel(server: Server, secrets: SecretStorage): Promise<void> {
  // The list opens at once, and shows that it is busy for as long as Ollama takes.
  const asked = server.run<Models>("models");
  const rows = asked.then((local) => (local ? choices(local) : []));
  const chosen = await window.showQuickPick(rows, {
    title: "The model to ask when built-in repair finds nothing",
    placeHolder: `Now: ${oneLine(userSetting("model")) || "none"}`,
  });
  if (chosen?.isFault) {
    const again = () => chooseModel(server, secrets);
    return tell("warning", (await asked)?.error ?? NO_LOCAL_MODEL, { "Try Again": again });
  }
  const model = chosen && (chosen.model ?? (await askForName(chosen.label)));
  if (!chosen || model === undefined) {
    return;
  }
  const settings = workspace.getConfiguration("compileloop");
  if (chosen.provider !== userSetting("provider")) {
    // The variable holds the old provider's key, which the new one must not be sent.
    await settings.update("apiKeyEnv", undefined, ConfigurationTarget.Global);
  }
  await settings.update("provider", chosen.provider, ConfigurationTarget.Global);
  await settings.update("model", model || undefined, ConfigurationTarget.Global);
  tell(
    "info",
    model
      ? `CompileLoop will ask ${model} when built-in repair finds nothing.`
      : "CompileLoop will use no model.",
  );
  if (chosen.model === undefined && !userSetting("apiKeyEnv") && !(await secrets.get(apiKeyName()))) {
    await setApiKey(secrets);
  }
}

export async function setApiKey(secrets: SecretStorage): Promise<void> {
  const [name, receiver] = [apiKeyName(), endpoint()];
  const key = await window.showInputBox({
    title: name,
    prompt: "It is kept in VS Code's secret storage. Leave it empty to remove it.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key?.trim()) {
    await secrets.store(name, key.trim());
    const unused = userSetting("apiKeyEnv") ? " Clear compileloop.apiKeyEnv to use it." : "";
    tell("info", `The key is stored, for ${receiver} only.${unused}`);
  } else if (key !== undefined) {
    await secrets.delete(name);
    tell("info", `No key is stored for ${receiver}.`);
  }
}

function choices(local: Models): Choice[] {
  const hosted = (provider: string, label: string, receiver = label) => ({
    provider,
    label: `${label}…`,
    description: `sends parts of your code to ${withoutIcons(receiver)}`,
  });
  // A row cuts long text off, so the remedy comes as a message.
  const fault = {
    label: `$(warning) Ollama ${local.error ? "does not answer" : "has no model"}`,
    description: "see what to do",
    isFault: true,
  };
  return [
    { label: "No model", description: "built-in repair only", model: "" },
    { label: "Ollama", kind: QuickPickItemKind.Separator },
    ...local.models.map((model) => ({ label: withoutIcons(model), provider: "ollama", model })),
    ...(local.models.length > 0 ? [] : [fault]),
    { label: "Hosted", kind: QuickPickItemKind.Separator },
    hosted("openai", "OpenAI or compatible", userSetting("openaiBaseUrl") || "OpenAI"),
    hosted("anthropic", "Anthropic"),
    hosted("gemini", "Gemini", "Google"),
    hosted("groq", "Groq"),
  ];
}

async function askForName(title: string): Promise<string | undefined> {
  const validateInput = (text: string) => (text.trim() ? undefined : "Enter a name, or press Escape.");
  const prompt = "The model's name, as the provider lists it";
  return (await window.showInputBox({ title, prompt, validateInput, ignoreFocusOut: true }))?.trim();
}
