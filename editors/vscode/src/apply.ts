// Applies all files of an accepted offer, or none.

import { Range, type TextDocument, Uri, workspace, WorkspaceEdit } from "vscode";
import type { OfferFile } from "./protocol";
import { isWritable, newBytes, WholeFiles } from "./wholeFiles";

const UNREADABLE = "\ufffd";
const LEGACY_ENCODINGS = ["windows1252", "iso88591", "iso885915"];

/** A file that stays where it is. */
type EditedFile = OfferFile & { before: string; after: string };

interface Target {
  file: EditedFile;
  document: TextDocument;
}

export interface Applied {
  files: OfferFile[];
  whole: WholeFiles;
  /** What the user should know about saving. */
  remarks: string[];
}

/** Throws, having changed nothing, if it cannot change all. */
export async function applyFiles(files: OfferFile[], undoing?: Applied): Promise<Applied> {
  const targets = await Promise.all(
    files.filter(isEdited).map(async (file) => ({ file, document: await open(file) })),
  );
  // No await from here to applyEdit, which refuses documents that changed after it was called.
  const whole = new WholeFiles(files, undoing?.whole);
  whole.check();
  const hadEdits = new Set(targets.filter(({ document }) => document.isDirty));
  const edit = new WorkspaceEdit();
  targets.forEach((target) => addTo(edit, target));
  whole.addTo(edit);
  if (!(await workspace.applyEdit(edit))) {
    whole.takeBack();
    await takeBack(targets);
    throw new Error("VS Code refused the edit: a file changed just now, or is read-only.");
  }
  whole.restoreModes();
  whole.removeVacatedFolders();
  const remarks = [];
  // A file that had unsaved edits stays unsaved, as its tab shows.
  for (const { file, document } of targets.filter((target) => !hadEdits.has(target))) {
    if (!(await document.save()) && document.isDirty) {
      remarks.push(`${file.path} could not be saved.`);
    } else if (!sameText(document.getText(), file.after)) {
      remarks.push(`Your actions on save changed ${file.path} beyond the repair.`);
    }
  }
  return { files, whole, remarks };
}

/** Applies the reverse, with the same checks. */
export function undoFiles(applied: Applied): Promise<Applied> {
  const reversed = applied.files.map((file) => ({
    uri: file.oldUri ?? file.uri,
    path: file.oldPath ?? file.path,
    ...(file.oldUri && { oldUri: file.uri, oldPath: file.path }),
    before: file.after,
    after: file.before,
    beforeBytes: file.before === null || file.oldUri ? newBytes(file).toString("base64") : undefined,
    afterBytes: file.beforeBytes,
  }));
  return applyFiles(reversed, applied);
}

function isEdited(file: OfferFile): file is EditedFile {
  return file.before !== null && file.after !== null && !file.oldUri;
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

async function open(file: EditedFile): Promise<TextDocument> {
  const uri = Uri.parse(file.uri);
  if (!isWritable(uri.fsPath)) {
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

function addTo(edit: WorkspaceEdit, { file, document }: Target): void {
  if (document.isClosed || !sameText(document.getText(), file.before)) {
    throw changed(file);
  }
  edit.replace(document.uri, ...difference(document, file.after));
}

/** VS Code keeps the texts that it has edited if it then fails to create or delete a file. */
async function takeBack(targets: Target[]): Promise<void> {
  const edit = new WorkspaceEdit();
  for (const { file, document } of targets) {
    if (sameText(document.getText(), file.after)) {
      edit.replace(document.uri, ...difference(document, file.before));
    }
  }
  await workspace.applyEdit(edit);
}

function sameText(one: string, other: string): boolean {
  return one.replace(/\r\n?/g, "\n") === other.replace(/\r\n?/g, "\n");
}

function changed(file: OfferFile): Error {
  return new Error(`${file.path} changed after the repair was made.`);
}
