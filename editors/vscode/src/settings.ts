// What the server is told about the user's settings, and the API key that is kept apart from them.

import { type ExtensionContext, workspace } from "vscode";

interface Manifest {
  contributes: { configuration: { properties: Record<string, { scope: string }> }[] };
}

/** Those that say which server to start. */
export const LAUNCH_SETTINGS = ["serverPath", "pythonPath"];
const CLIENT_SETTINGS = [...LAUNCH_SETTINGS, "showTests", "showCoverage"];

export function servesPython(): boolean {
  return workspace.getConfiguration("compileloop").inspect("enablePython")?.globalValue === true;
}

/** A setting that only the user can choose, never a workspace. */
export function userSetting(name: string): string {
  const value = workspace.getConfiguration("compileloop").inspect(name)?.globalValue;
  return typeof value === "string" ? value.trim() : "";
}

/** Where requests to a model go. A stored key belongs to one endpoint, and is never sent to another. */
export function endpoint(): string {
  const provider = userSetting("provider") || "ollama";
  const url = { ollama: userSetting("ollamaUrl"), openai: userSetting("openaiBaseUrl") }[provider];
  return url ? `${provider} at ${url}` : provider;
}

export function apiKeyName(): string {
  return `API key of ${endpoint()}`;
}

/** Only what was set, so that defaults do not hide the project's .compileloop.toml. */
export async function serverSettings(context: ExtensionContext): Promise<Record<string, unknown>> {
  const groups = (context.extension.packageJSON as Manifest).contributes.configuration;
  const settings: Record<string, unknown> = {};
  for (const [key, { scope }] of groups.flatMap((group) => Object.entries(group.properties))) {
    const name = key.replace("compileloop.", "");
    const found = workspace.getConfiguration().inspect(key);
    const value = scope === "machine" ? found?.globalValue : (found?.workspaceValue ?? found?.globalValue);
    if (value !== undefined && !CLIENT_SETTINGS.includes(name)) {
      settings[name] = value;
    }
  }
  if (settings.model && !settings.apiKeyEnv) {
    settings.apiKey = await context.secrets.get(apiKeyName());
  }
  return settings;
}
