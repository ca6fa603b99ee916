// One tab for each offer that the user has opened.

import { commands, Disposable, TabInputTextDiff, Uri, window, workspace } from "vscode";
import { headingOf, isAsGood, lookOf } from "./look";
import { type Change, type Offers, sameChange } from "./offers";
import { type Click, offerView } from "./offerView";
import { Page } from "./page";
import type { Offer } from "./protocol";

const SCHEME = "compileloop";

/** Which text a side of a side-by-side diff shows: the query of its URI. */
interface Side {
  offer: string;
  file: number;
  side: "before" | "after";
}

export class Preview implements Disposable {
  private readonly pages = new Map<string, Page<Click>>();
  private readonly parts: Disposable;

  constructor(
    private readonly extension: Uri,
    private readonly offers: Offers,
  ) {
    const provideTextDocumentContent = (uri: Uri) => {
      const { offer, file, side } = sideOf(uri);
      return offers.get(offer)?.files[file]?.[side] ?? "";
    };
    this.parts = Disposable.from(
      workspace.registerTextDocumentContentProvider(SCHEME, { provideTextDocumentContent }),
      offers.onDidChange((change) => this.follow(change)),
    );
    closeDiffs(); // VS Code restores tabs after a reload, but offers end with their server
  }

  dispose(): void {
    this.parts.dispose();
  }

  /** The offer in the active tab. */
  get active(): Offer | undefined {
    const [id = ""] = [...this.pages].find(([, page]) => page.panel.active) ?? [];
    return this.offers.get(id);
  }

  isVisible(offer: Offer): boolean {
    return this.pages.get(offer.id)?.panel.visible ?? false;
  }

  async open(offer: Offer): Promise<void> {
    const { id } = offer;
    if (this.pages.has(id)) {
      this.pages.get(id)?.panel.reveal();
    } else {
      const page = new Page<Click>(this.extension, "compileloop.preview", "Repair", (click) =>
        this.clicked(id, click),
      );
      page.panel.onDidDispose(() => this.pages.delete(id));
      this.pages.set(id, page);
      this.draw(offer);
    }
    // Our notification cannot be withdrawn, and would cover the diff.
    await commands.executeCommand("notifications.hideToasts");
  }

  private draw(offer: Offer): void {
    const page = this.pages.get(offer.id);
    if (page) {
      page.panel.title = headingOf(offer);
      page.show(offerView(offer));
    }
  }

  private follow({ offer, previous }: Change): void {
    // A diff never changes under the reader's eyes: they could accept what they did not read.
    const isDone = offer.state === "closed" || (offer.state === "accepted" && previous?.state !== "accepted");
    if (isDone || (previous && !sameChange(previous, offer))) {
      this.pages.get(offer.id)?.panel.dispose();
      closeDiffs(offer.id);
    } else {
      this.draw(offer);
    }
  }

  private async clicked(id: string, click: Click): Promise<void> {
    const offer = this.offers.get(id);
    if (offer && "sideBySide" in click) {
      const path = offer.files[click.sideBySide]?.path ?? "";
      const uri = (side: Side["side"]) => {
        const query = JSON.stringify({ offer: id, file: click.sideBySide, side } satisfies Side);
        return Uri.from({ scheme: SCHEME, path, query });
      };
      const title = `${path.split("/").at(-1)} (repair)`;
      await commands.executeCommand("vscode.diff", uri("before"), uri("after"), title);
    } else if (offer && "command" in click && isAsGood(click.look, lookOf(offer))) {
      await commands.executeCommand(`compileloop.${click.command}`, { offer: id });
    }
  }
}

function sideOf(uri: Uri): Side {
  return JSON.parse(uri.query) as Side;
}

/** The side-by-side diffs of one offer, or of all. */
function closeDiffs(offer?: string): void {
  const isOurs = ({ modified }: TabInputTextDiff) =>
    modified.scheme === SCHEME && (!offer || sideOf(modified).offer === offer);
  const tabs = window.tabGroups.all.flatMap((group) => group.tabs);
  void window.tabGroups.close(
    tabs.filter(({ input }) => input instanceof TabInputTextDiff && isOurs(input)),
    true,
  );
}
