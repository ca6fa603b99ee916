// One file's change as a unified diff whose lines wrap, with the changed words marked.

import { diffArrays } from "diff";
import { type Html, markup } from "./html";
import type { OfferFile } from "./protocol";

const CONTEXT = 3;
const SIGNS = { same: "", removed: "−", added: "+" };

interface Row {
  kind: keyof typeof SIGNS;
  number?: number;
  text: Html | string;
}

export function diffView(file: OfferFile): Html {
  const rows = rowsOf(file);
  const isNear = (index: number) =>
    rows.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1).some(({ kind }) => kind !== "same");
  const shown = [...rows.entries()].filter(([index]) => isNear(index));
  return markup`${shown.map(([index, row], place) => [
    place > 0 && shown[place - 1]?.[0] !== index - 1 && draw({ kind: "same", text: "⋮" }),
    draw(row),
  ])}`;
}

function draw({ kind, number, text }: Row): Html {
  return markup`<div class="row ${kind}"><span class="number">${number}</span><span
    class="change">${SIGNS[kind]}</span><span class="text">${text}</span></div>`;
}

function rowsOf({ before, after }: OfferFile): Row[] {
  const runs = diffArrays(linesOf(before ?? ""), linesOf(after ?? ""));
  let number = 0;
  return runs.flatMap((run, index): Row[] => {
    const [previous, next] = [runs[index - 1], runs[index + 1]];
    if (run.removed) {
      const texts = next?.added ? marked(run.value, next.value, "removed") : run.value;
      return texts.map((text) => ({ kind: "removed", text }));
    }
    const texts = run.added && previous?.removed ? marked(previous.value, run.value, "added") : run.value;
    return texts.map((text) => ({ kind: run.added ? "added" : "same", number: ++number, text }));
  });
}

function linesOf(text: string): string[] {
  return text ? text.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/) : [];
}

/** The lines of one side, with the words marked that the other side lacks. */
function marked(old: string[], now: string[], side: "removed" | "added"): (Html | string)[] {
  const words = (lines: string[]) => lines.join("\n").match(/[\p{L}\p{N}_$]+|[ \t]+|[^]/gu) ?? [];
  // In a rewrite nearly every word differs, and marks would be slow to find and no help.
  const runs = diffArrays(words(old), words(now), { maxEditLength: 200 });
  if (!runs) {
    return side === "removed" ? old : now;
  }
  const lines: (Html | string)[][] = [[]];
  for (const run of runs.filter((run) => run[side] || !(run.added || run.removed))) {
    for (const [index, text] of run.value.join("").split("\n").entries()) {
      if (index > 0) {
        lines.push([]);
      }
      lines.at(-1)?.push(run[side] && text ? markup`<mark>${text}</mark>` : text);
    }
  }
  return lines.map((pieces) => markup`${pieces}`);
}
