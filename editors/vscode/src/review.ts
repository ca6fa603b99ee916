// What the user does with an offer: hear of it, review it, accept it, reject it, ask for another.

import { commands, Uri, window } from "vscode";
import { count, oneLine, quoted, tell } from "./messages";
import { type Change, type Offers, sameChange } from "./offers";
import type { Preview } from "./preview";
import type { ApplyResult, Offer } from "./protocol";
import type { Server } from "./server";
import { headingOf, isApplied, type Look, lookOf } from "./look";

const TOAST_MS = 15_000; // how long VS Code shows one

export class Review {
  /** How each offer was last announced. That it passes again after an edit elsewhere is no news. */
  private readonly announced = new Map<string, Look>();
  private toast?: { offer: string; until: number };

  constructor(
    private readonly server: Server,
    private readonly offers: Offers,
    private readonly preview: Preview,
  ) {}

  /** A notification, never the preview itself: VS Code cannot open that without taking the keyboard. */
  announce({ offer, previous }: Change): void {
    const { newest } = this.offers;
    void commands.executeCommand(
      "setContext",
      "compileloop.hasOffer",
      Boolean(newest && newest.state !== "accepted"),
    );
    const look = lookOf(offer);
    const same = previous && sameChange(previous, offer);
    const last = same ? this.announced.get(offer.id) : undefined;
    if (last !== look) {
      this.takeBackToast(offer);
    }
    if (offer.state === "closed") {
      this.announced.delete(offer.id);
    } else if (isNews(offer, last)) {
      this.announced.set(offer.id, look);
      if (!(same && this.preview.isVisible(offer))) {
        this.showToast(offer, look);
      }
    }
  }

  private showToast(offer: Offer, look: Look): void {
    const button = (command: string) => () =>
      commands.executeCommand(`compileloop.${command}`, { offer: offer.id });
    const title = oneLine(quoted(offer.title), 120);
    const heading = headingOf(offer);
    const text = title.startsWith(heading) ? title : `${heading}: ${title}`;
    if (look === "stale") {
      tell("warning", offer.notes[0] ?? "The repair is stale.", { "Repair Again": button("another") });
    } else if (look === "failed") {
      const buttons = { Undo: button("undo"), Keep: button("reject"), Details: button("review") };
      tell(
        "error",
        `The build did not confirm the repair that you accepted. ${offer.failures[0] ?? ""}`,
        buttons,
      );
    } else if (offer.needsTestChanges) {
      const buttons = { "Repair the Tests Too": button("includeTests"), Review: button("review") };
      tell("warning", `${text} The tests need a change too.`, buttons);
    } else {
      tell(look === "verified" || look === "checked" ? "info" : "warning", `${text} (${offer.evidence})`, {
        Review: button("review"),
      });
    }
    this.toast = { offer: offer.id, until: Date.now() + TOAST_MS };
  }

  /** A toast must not go on saying "verified". VS Code can only hide all; they stay in its notification list. */
  private takeBackToast(offer: Offer): void {
    if (this.toast?.offer === offer.id && Date.now() < this.toast.until) {
      void commands.executeCommand("notifications.hideToasts");
      this.toast = undefined;
    }
  }

  /** The offer that a command means: the one it names, else the one on screen, else the newest. */
  choose(argument: unknown): Offer | undefined {
    const id = (argument as { offer?: string } | undefined)?.offer;
    const offer = id ? this.offers.get(id) : (this.preview.active ?? this.offers.newest);
    if (!offer) {
      const isRunning = this.server.condition.state === "repairing";
      const why = isRunning ? "A repair is running, and has nothing to show yet." : "No repair is on offer.";
      tell("info", id ? "That repair is no longer on offer." : why);
    }
    return offer;
  }

  async accept(offer: Offer): Promise<void> {
    if (isApplied(offer)) {
      return tell("info", "You have accepted this repair already.");
    } else if (!offer.canAccept && offer.state !== "stale") {
      return tell("info", "This repair is not yet verified. It can be accepted once its build has passed.");
    }
    this.toast = undefined; // what is said about the acceptance must stay on screen
    await this.offers.accepting(offer, async () => {
      const result = await this.server.run<ApplyResult>("accept", { offer: offer.id });
      // After a skeleton, the server puts the cursor where the code is to be written.
      if (result?.applied && !offer.skeleton) {
        await this.reveal(offer);
        window.setStatusBarMessage(`Changed ${count(offer.files.length, "file")}. Undo reverts it.`, 8000);
      }
      if (result?.applied) {
        tellOfRemovals(offer);
      }
    });
  }

  /** The server takes back a repair whose build it still follows. Any other is the last that we applied. */
  async undo(argument: unknown): Promise<void> {
    const id = (argument as { offer?: string } | undefined)?.offer;
    const offer = id ? this.offers.get(id) : this.offers.newest;
    if (offer && isApplied(offer)) {
      this.toast = undefined;
      await this.offers.undoing(offer, () => this.server.run("undo", { offer: offer.id }));
    } else if (id) {
      tell("info", 'That repair has been dealt with since. "Undo the Last Repair" reverts the newest.');
    } else {
      await this.offers.undo();
    }
  }

  /** Shows the change in an editor, where undo finds it. */
  private async reveal(offer: Offer): Promise<void> {
    const left = offer.files.filter(({ after }) => after !== null);
    const file = left.find(({ before }) => before !== null) ?? left[0];
    if (file) {
      const editor = await window.showTextDocument(Uri.parse(file.uri), { preview: false });
      const [before, after] = [file.before, file.after].map((text) => (text ?? "").split(/\r\n|\r|\n/));
      const line = after?.findIndex((text, index) => text !== before?.[index]) ?? 0;
      editor.revealRange(
        editor.document.lineAt(Math.min(Math.max(line, 0), editor.document.lineCount - 1)).range,
      );
    }
  }
}

/** `last` is how it was announced before. */
function isNews(offer: Offer, last?: Look): boolean {
  const look = lookOf(offer);
  if (look === "stale") {
    return !last; // whoever makes it stale by typing sees that in the status bar, and is not interrupted
  } else if (look === "checked") {
    return offer.canAccept && !last;
  }
  return look !== last && look !== "verifying" && look !== "accepted";
}

/** A file that has gone leaves no editor in which to press Undo. */
function tellOfRemovals({ files }: Offer): void {
  const moved = files.filter(({ oldUri }) => oldUri).length;
  const deleted = files.filter(({ after }) => after === null).length;
  const done = [moved && `moved ${count(moved, "file")}`, deleted && `deleted ${count(deleted, "file")}`];
  if (moved + deleted > 0) {
    const Undo = () => commands.executeCommand("compileloop.undo");
    tell("info", `The repair ${done.filter(Boolean).join(" and ")}.`, { Undo });
  }
}
