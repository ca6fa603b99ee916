// The pending offers, and which of them the user has accepted.

import { EventEmitter, type Uri } from "vscode";
import { type Applied, applyFiles, undoFiles } from "./apply";
import { isAsGood } from "./look";
import { describe, tell } from "./messages";
import type { ApplyResult, Offer } from "./protocol";

export interface Change {
  offer: Offer;
  previous?: Offer;
}

export class Offers {
  private readonly pending = new Map<string, Offer>();
  private readonly accepted = new Map<string, Offer>();
  private readonly undone = new Map<string, Offer>();
  private readonly waiting = new Set<string>();
  private readonly changed = new EventEmitter<Change>();
  private last?: Applied;
  readonly onDidChange = this.changed.event;

  get(id: string): Offer | undefined {
    return this.pending.get(id);
  }

  get newest(): Offer | undefined {
    return [...this.pending.values()].at(-1);
  }

  update(offer: Offer): void {
    const previous = this.pending.get(offer.id);
    if (offer.state === "closed") {
      this.pending.delete(offer.id);
    } else {
      this.pending.set(offer.id, offer);
    }
    this.changed.fire({ offer, previous });
  }

  clear(): void {
    this.pending.forEach((offer) => this.update({ ...offer, state: "closed" }));
  }

  /** The server may apply `offer`, once, while `request` runs. */
  accepting(offer: Offer, request: () => Promise<unknown>): Promise<void> {
    return this.allow(this.accepted, offer, request);
  }

  /** The server may take `offer` back, once, while `request` runs. */
  undoing(offer: Offer, request: () => Promise<unknown>): Promise<void> {
    return this.allow(this.undone, offer, request);
  }

  private async allow(allowed: Map<string, Offer>, offer: Offer, request: () => Promise<unknown>) {
    if (this.waiting.has(offer.id)) {
      return; // a second press of the key
    }
    this.waiting.add(offer.id);
    allowed.set(offer.id, offer);
    try {
      await request();
    } finally {
      this.waiting.delete(offer.id);
      allowed.delete(offer.id);
    }
  }

  async apply(offer: Offer): Promise<ApplyResult> {
    const [accepted, undone] = [this.accepted.get(offer.id), this.undone.get(offer.id)];
    this.undone.delete(offer.id);
    this.accepted.delete(offer.id);
    const isAccepted = accepted && sameChange(accepted, offer) && isAsGood(accepted.verdict, offer.verdict);
    if (!isAccepted && !(undone && sameFiles(undone, offer))) {
      return refuse("This is not the repair that you accepted.");
    }
    try {
      const applied = await applyFiles(offer.files, undone && this.last);
      const { remarks } = applied;
      this.last = undone ? undefined : applied;
      if (undone) {
        tell("info", ["The repair is undone.", ...remarks].join(" "));
      } else if (remarks.length > 0) {
        tell("warning", `Repair applied. ${remarks.join(" ")}`);
      }
      return { applied: true };
    } catch (error) {
      return refuse(describe(error));
    }
  }

  /** Reverts the last repair in all its files, also where no editor is left in which to press Undo. */
  async undo(): Promise<void> {
    if (!this.last) {
      return tell("info", "There is no repair to undo.");
    }
    try {
      const { remarks } = await undoFiles(this.last);
      this.last = undefined;
      tell("info", ["The repair is undone.", ...remarks].join(" "));
    } catch (error) {
      tell("warning", `Nothing was undone. ${describe(error)}`);
    }
  }

  /** They may be ours, brought back by VS Code's own Undo or Redo. */
  filesCreated(files: readonly Uri[]): void {
    this.last?.whole.restoreModes([...files]);
  }
}

function refuse(reason: string): ApplyResult {
  tell("warning", `Nothing was changed. ${reason}`);
  return { applied: false, reason };
}

function sameFiles(one: Offer, other: Offer): boolean {
  const uris = (offer: Offer) => offer.files.flatMap(({ uri, oldUri }) => [uri, oldUri ?? uri]).sort();
  return JSON.stringify(uris(one)) === JSON.stringify(uris(other));
}

export function sameChange(one: Offer, other: Offer): boolean {
  const content = (offer: Offer) =>
    offer.files.map((file) => [file.uri, file.oldUri, file.before, file.after]);
  return JSON.stringify(content(one)) === JSON.stringify(content(other));
}
