// An offer in the order in which it is judged: how sure we are, what it does, why, what to check, the change.

import { diffView } from "./diffView";
import { button, type Html, markup, prose } from "./html";
import { headingOf, isApplied, type Look, lookOf } from "./look";
import type { Offer, OfferFile } from "./protocol";

/** What a button asks for, and the kind of offer that was on screen when it was clicked. */
export type Click =
  { command: "accept" | "reject" | "undo" | "another" | "includeTests"; look: Look } | { sideBySide: number };

const BANNERS: Record<Look, { sign: string; tone: string; meaning?: string; accept?: string }> = {
  verified: { sign: "✔", tone: "good", accept: "Accept" },
  partial: { sign: "⚠", tone: "doubtful", meaning: "the build still fails", accept: "Accept Partial" },
  guess: { sign: "⚠", tone: "doubtful", meaning: "it may well be wrong", accept: "Accept Guess" },
  skeleton: {
    sign: "⚠",
    tone: "doubtful",
    meaning: "it throws where you have yet to write the code",
    accept: "Accept Skeleton",
  },
  checked: { sign: "◐", tone: "checked", meaning: "the build has yet to confirm it", accept: "Accept" },
  accepted: { sign: "…", tone: "waiting", meaning: "not yet verified, the build is running" },
  failed: { sign: "✖", tone: "bad", meaning: "it is in your files, and the build did not confirm it" },
  verifying: { sign: "…", tone: "waiting", meaning: "the build is running" },
  stale: { sign: "↺", tone: "outdated", meaning: "it can no longer be accepted" },
};

const PROPOSERS: Record<string, string> = {
  rule: "Built-in rule",
  search: "Built-in search",
  dependency: "Library lookup",
  formatter: "The project's formatter",
  model: "Model",
  agent: "Coding agent",
  expectations: "Expected values",
  replay: "Saved reply",
};

const MOST_LISTED = 3;

export function offerView(offer: Offer): Html {
  const look = lookOf(offer);
  const { sign, tone, meaning } = BANNERS[look];
  const isPending = look === "stale" || look === "verifying";
  const toCheck = offer.toCheck ?? [];
  const notes = offer.notes.filter((note) => !toCheck.includes(note));
  const reason = isPending ? (notes.shift() ?? "You can read it now, and accept it once it has passed.") : "";
  const obstacle = look === "checked" && !offer.canAccept && notes.shift();
  const proposers = new Set(offer.steps.map(({ proposer }) => PROPOSERS[proposer] ?? proposer));
  return markup`
    <header class="${tone}">
      <div>
        <h1><span class="sign">${sign}</span> ${headingOf(offer)}${meaning && `: ${meaning}`}</h1>
        <p>${prose(reason || offer.evidence)}</p>
        ${obstacle && markup`<p>${prose(obstacle)}</p>`}
      </div>
      <nav>${buttons(offer, look)}</nav>
    </header>
    <h2>${prose(offer.title)}</h2>
    <dl>
      ${entry("Problem", few(offer.problems ?? []))}
      ${entry("Reason", offer.reason ? [offer.reason] : [])}
      ${entry("Files", few(movesAndDeletions(offer)))}
      ${entry("Behaviour", offer.differences ?? [])}
    </dl>
    ${callout("What else failed", offer.failures.slice(1), "bad")}
    ${callout(isApplied(offer) ? "Check" : "Check before you accept", toCheck)}
    ${callout("It could not decide", offer.undecided ?? [])}
    ${callout("Still wrong", offer.remaining)}
    ${offer.files.map(fileView)}
    ${callout("What the tests would miss in these lines", offer.gaps ?? [])}
    <dl class="aside">
      ${entry("Found by", [[...proposers].join(", ")])}
      ${entry(
        "Steps",
        offer.steps.map(({ summary }) => summary).filter((summary) => summary !== offer.title),
      )}
      ${entry("Altered code", !isPending && offer.protection ? [offer.protection] : [])}
      ${entry("Notes", notes)}
    </dl>`;
}

function buttons(offer: Offer, look: Look): Html[] {
  const accept = offer.canAccept && BANNERS[look].accept;
  const click = (command: string) => ({ command, look });
  const reject = button("Reject", click("reject"), "secondary", "Ctrl+Backspace, or Cmd+Backspace");
  if (look === "stale") {
    return [button("Repair Again", click("another"), "primary"), reject];
  } else if (look === "failed") {
    return [button("Undo", click("undo"), "primary"), button("Keep", click("reject"))];
  } else if (look === "accepted") {
    return [button("Undo", click("undo"))];
  }
  return [
    button(accept || "Accept", accept ? click("accept") : undefined, "primary", "Ctrl+Enter, or Cmd+Enter"),
    ...(accept && offer.needsTestChanges ? [button("Repair the Tests Too", click("includeTests"))] : []),
    ...(offer.kind === "upgrade" ? [] : [button("Try Another", accept ? click("another") : undefined)]),
    reject,
  ];
}

function fileView(file: OfferFile, index: number): Html {
  const folders = file.path.split("/");
  const name = folders.pop();
  const operation = operationOf(file);
  const lines = file.before === file.after ? markup`<p>Its text stays the same.</p>` : diffView(file);
  return markup`<section class="file">
    <h3>${operation && markup`<i class="badge ${operation.tone}">${operation.label}</i>`}
      <b>${name}</b> <span>${folders.join("/")}</span>
      ${button("Side by side", { sideBySide: index }, "link")}</h3>
    ${file.oldPath && markup`<p>From ${file.oldPath}</p>`}
    ${lines}
  </section>`;
}

function operationOf(file: OfferFile): { label: string; tone: string } | undefined {
  if (file.oldPath) {
    return { label: "Moved", tone: "waiting" };
  } else if (file.after === null) {
    return { label: "Deleted", tone: "bad" };
  }
  return file.before === null ? { label: "New file", tone: "good" } : undefined;
}

/** Above the diff, since a long one would hide them. */
function movesAndDeletions({ files }: Offer): string[] {
  return files.flatMap(({ path, oldPath, after }) => {
    if (oldPath) {
      return [`Moves ${oldPath} to ${path}`];
    }
    return after === null ? [`Deletes ${path}`] : [];
  });
}

function entry(label: string, texts: string[]): Html | false {
  return texts.length > 0 && markup`<dt>${label}</dt>${texts.map((text) => markup`<dd>${prose(text)}</dd>`)}`;
}

/** The end of a long list is folded away. */
function callout(label: string, texts: string[], tone = "doubtful"): Html | false {
  const paragraphs = texts.map((text) => markup`<p>${prose(text)}</p>`);
  const rest = texts.length > MOST_LISTED + 1 ? paragraphs.splice(MOST_LISTED) : [];
  const folded =
    rest.length > 0 && markup`<details><summary>and ${rest.length} more</summary>${rest}</details>`;
  return texts.length > 0 && markup`<div class="callout ${tone}"><b>${label}</b>${paragraphs}${folded}</div>`;
}

/** A long list would push the change off the screen. */
function few(texts: string[]): string[] {
  return texts.length > MOST_LISTED + 1
    ? [...texts.slice(0, MOST_LISTED), `and ${texts.length - MOST_LISTED} more`]
    : texts;
}
