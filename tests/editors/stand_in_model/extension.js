// A model for `vscode.lm` that makes the tool calls in $STAND_IN_MODEL/replies.json, and logs what it is sent.

const fs = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");

const file = (name) => path.join(process.env.STAND_IN_MODEL, name);
const textOf = (part) => part.value ?? part.name ?? part.content.map(textOf).join("");

exports.activate = () => {
  const replies = JSON.parse(fs.readFileSync(file("replies.json"), "utf8"));
  const limits = { maxInputTokens: 20000, maxOutputTokens: 4000, capabilities: {} };
  vscode.lm.registerLanguageModelChatProvider("stand-in", {
    provideLanguageModelChatInformation: () => [
      { id: "scripted", name: "Scripted", family: "scripted", version: "1", ...limits },
    ],
    provideTokenCount: async () => 1,
    async provideLanguageModelChatResponse(_model, messages, { tools }, progress) {
      const texts = messages.map(({ content }) => content.map(textOf).join(""));
      const request = { texts, tools: tools.map(({ name }) => name) };
      fs.appendFileSync(file("requests.jsonl"), JSON.stringify(request) + "\n");
      for (const [name, input] of replies.shift()) {
        progress.report(new vscode.LanguageModelToolCallPart(`${name}-${replies.length}`, name, input));
      }
    },
  });
};
