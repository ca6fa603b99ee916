// Applies all files of an accepted offer, or none.

import * as fs from "node:fs";
import { Range, type TextDocument, Uri, workspace, WorkspaceEdit } from "vscode";
import type { OfferFile } from "./protocol";

const UNREADABLE = "\ufffd";
const LEGACY_ENCODINGS = ["windows1252", "iso88591", "iso885915"];

/** Throws, having changed nothing, or gives what the user should know about saving. */
export async function applyFiles(files: OfferFile[]): Promise<string[]> {
  const documents = await Promise.all(files.map(open));
  // No await from here to applyEdit, which refuses documents that changed after it was called.
  const edit = new WorkspaceEdit();
  const hadEdits = documents.map((document) => document?.isDirty);
  files.forEach((file, index) => addTo(edit, file, documents[index]));
  if (!(await workspace.applyEdit(edit))) {
    await removeCreated(files);
    throw new Error("VS Code refused the edit: a file changed just now, or is read-only.");
  }
  const remarks = [];
  for (const [index, file] of files.entries()) {
    const document = documents[index];
    if (hadEdits[index]) {
      remarks.push(`${file.path} had unsaved edits, so it was not saved.`);
    } else if (document && !(await document.save()) && document.isDirty) {
      remarks.push(`${file.path} could not be saved.`);
    } else if (document && !sameText(document.getText(), file.after)) {
      remarks.push(`Your actions on save changed ${file.path} further, after it was verified.`);
    }
  }
  return remarks;
}

/** The part of `document` that differs from `text`, and what `text` has there. */
function difference(document: TextDocument, text: string): [Range, string] {
  const old = document.getText().split(/\r\n|\r|\n/);
  const lines = text.split(/\r\n|\r|\n/);
  // One line of each stays in the middle, so that the range never needs a line break at its edge.
  const shared = Math.min(old.length, lines.length) - 1;
  let head = 0;
  while (head < shared && old[head] === lines[head]) {
    head++;
  }
  let tail = 0;
  while (head + tail < shared && old.at(-1 - tail) === lines.at(-1 - tail)) {
    tail++;
  }
  const range = new Range(head, 0, old.length - 1 - tail, old.at(-1 - tail)?.length ?? 0);
  return [range, lines.slice(head, lines.length - tail).join("\n")];
}

async function open(file: OfferFile): Promise<TextDocument | undefined> {
  const uri = Uri.parse(file.uri);
  if (file.before === null) {
    if (fs.existsSync(uri.fsPath)) {
      throw new Error(`${file.path} was created after the repair was made.`);
    }
    return undefined;
  }
  try {
    fs.accessSync(uri.fsPath, fs.constants.W_OK);
  } catch {
    throw new Error(`${file.path} is read-only or gone.`);
  }
  let document = await workspace.openTextDocument(uri);
  const bytes = await workspace.fs.readFile(uri);
  const onDisk = (encoding: string) => workspace.decode(bytes, { encoding });
  // VS Code reads Latin-1 as UTF-8, and saving it so would destroy every accent.
  if (document.getText().includes(UNREADABLE) && !Buffer.from(bytes).includes(UNREADABLE)) {
    const readings = await Promise.all(LEGACY_ENCODINGS.map(onDisk));
    const encoding = LEGACY_ENCODINGS[readings.findIndex((text) => sameText(text, file.before))];
    if (!encoding || document.isDirty) {
      throw new Error(`${file.path} is not ${document.encoding}. Use "Reopen with Encoding" on it first.`);
    }
    document = await workspace.openTextDocument(uri, { encoding });
  }
  // The editor may not have noticed a change on disk yet.
  if (!document.isDirty && !sameText(await onDisk(document.encoding), file.before)) {
    throw changed(file);
  }
  return document;
}

function addTo(edit: WorkspaceEdit, file: OfferFile, document: TextDocument | undefined): void {
  if (!document) {
    edit.createFile(Uri.parse(file.uri), { contents: Buffer.from(file.after) });
  } else if (!document.isClosed && sameText(document.getText(), file.before)) {
    edit.replace(document.uri, ...difference(document, file.after));
  } else {
    throw changed(file);
  }
}

/** A refused edit is all or nothing for text, but keeps the files that it created. */
async function removeCreated(files: OfferFile[]): Promise<void> {
  for (const file of files.filter(({ before }) => before === null)) {
    const uri = Uri.parse(file.uri);
    if (fs.existsSync(uri.fsPath) && fs.readFileSync(uri.fsPath, "utf8") === file.after) {
      await workspace.fs.delete(uri);
    }
  }
}

function sameText(one: string, other: string | null): boolean {
  return one.replace(/\r\n?/g, "\n") === other?.replace(/\r\n?/g, "\n");
}

function changed(file: OfferFile): Error {
  return new Error(`${file.path} changed after the repair was made.`);
}
