// The files that an offer creates or removes. A move is both. They are compared and written as bytes.

import * as fs from "node:fs";
import * as paths from "node:path";
import { Uri, workspace, type WorkspaceEdit } from "vscode";
import type { OfferFile } from "./protocol";

interface WholeFile {
  uri: Uri;
  path: string;
  bytes: Buffer;
  mode?: number;
}

export class WholeFiles {
  private readonly going: WholeFile[] = [];
  private readonly coming: WholeFile[] = [];
  /** Moves that change only the case of a name, which on most disks is taken until the old file has gone. */
  private readonly respelt: WholeFile[] = [];

  /** `earlier` is the change that this one undoes, which knows the modes of the files that it removed. */
  constructor(files: OfferFile[], earlier?: WholeFiles) {
    for (const file of files) {
      const old = oldFile(file);
      if (old) {
        this.going.push(old);
      }
      if (file.after !== null && (old || file.before === null)) {
        const mode = (old ?? earlier?.going.find(({ path }) => path === file.path))?.mode;
        const list = old?.path.toLowerCase() === file.path.toLowerCase() ? this.respelt : this.coming;
        list.push({ uri: Uri.parse(file.uri), path: file.path, bytes: newBytes(file), mode });
      }
    }
  }

  /** Throws if anything could be lost, or could fail half-way. */
  check(): void {
    const unsaved = workspace.textDocuments.filter(({ isDirty }) => isDirty).map(({ uri }) => uri.fsPath);
    for (const { uri, path } of this.all) {
      if (unsaved.includes(uri.fsPath)) {
        throw new Error(`${path} has unsaved edits.`);
      } else if (!isWritable(nearestFolder(uri.fsPath))) {
        throw new Error(`The folder of ${path} is read-only.`);
      }
    }
    const changed = this.going.find((file) => !isOnDisk(file));
    if (changed) {
      throw new Error(`${changed.path} changed after the repair was made.`);
    }
    const taken = this.coming.find(({ uri }) => fs.lstatSync(uri.fsPath, { throwIfNoEntry: false }));
    if (taken) {
      throw new Error(`${taken.path} was created after the repair was made.`);
    }
  }

  /** Not as renames: other extensions answer those with edits of their own, which nobody has verified. */
  addTo(edit: WorkspaceEdit): void {
    this.coming.forEach(({ uri, bytes }) => edit.createFile(uri, { contents: bytes }));
    this.going.forEach(({ uri }) => edit.deleteFile(uri));
    this.respelt.forEach(({ uri, bytes }) => edit.createFile(uri, { contents: bytes }));
  }

  /** VS Code writes every file with the usual mode, also when its own Undo brings one back. */
  restoreModes(created = this.all.map(({ uri }) => uri)): void {
    const names = new Set(created.map(({ fsPath }) => fsPath));
    for (const file of this.all) {
      if (file.mode !== undefined && names.has(file.uri.fsPath) && isOnDisk(file)) {
        fs.chmodSync(file.uri.fsPath, file.mode);
      }
    }
  }

  removeVacatedFolders(): void {
    this.going.forEach(removeEmptyFolders);
  }

  /** After an edit that failed half-way. */
  takeBack(): void {
    this.respelt.filter(isOnDisk).forEach(({ uri }) => fs.unlinkSync(uri.fsPath));
    for (const { uri, bytes, mode } of this.going.filter(({ uri }) => !fs.existsSync(uri.fsPath))) {
      fs.writeFileSync(uri.fsPath, bytes, { mode });
    }
    for (const file of this.coming.filter(isOnDisk)) {
      fs.unlinkSync(file.uri.fsPath);
      removeEmptyFolders(file);
    }
  }

  private get all(): WholeFile[] {
    return [...this.going, ...this.coming, ...this.respelt];
  }
}

/** An older server sends only the text. */
export function newBytes({ after, afterBytes }: OfferFile): Buffer {
  return afterBytes ? Buffer.from(afterBytes, "base64") : Buffer.from(after ?? "");
}

function oldFile(file: OfferFile): WholeFile | undefined {
  if (file.beforeBytes === undefined) {
    return undefined;
  }
  const uri = Uri.parse(file.oldUri ?? file.uri);
  const mode = fs.statSync(uri.fsPath, { throwIfNoEntry: false })?.mode;
  return { uri, path: file.oldPath ?? file.path, bytes: Buffer.from(file.beforeBytes, "base64"), mode };
}

function isOnDisk({ uri, bytes }: WholeFile): boolean {
  const isFile = fs.lstatSync(uri.fsPath, { throwIfNoEntry: false })?.isFile() ?? false;
  return isFile && fs.readFileSync(uri.fsPath).equals(bytes);
}

export function isWritable(location: string): boolean {
  try {
    fs.accessSync(location, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function nearestFolder(location: string): string {
  const folder = paths.dirname(location);
  return fs.existsSync(folder) || folder === location ? folder : nearestFolder(folder);
}

/** Up to the project's root, as Git does. */
function removeEmptyFolders({ uri, path }: WholeFile): void {
  let folder = uri.fsPath;
  try {
    for (let depth = path.split("/").length - 1; depth > 0; depth--) {
      folder = paths.dirname(folder);
      fs.rmdirSync(folder);
    }
  } catch {
    // It holds something else.
  }
}
