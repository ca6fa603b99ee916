// What kind of offer it is, which decides its words and colours everywhere.

import type { Offer } from "./protocol";

const HEADINGS = {
  verified: "Verified repair",
  partial: "Partial repair",
  guess: "Guess",
  skeleton: "Skeleton",
  checked: "Checked repair",
  verifying: "Not yet verified",
  stale: "Stale repair",
  accepted: "Accepted repair",
  failed: "Failed repair",
};

export type Look = keyof typeof HEADINGS;

/** What speaks against a checked offer comes first. Its evidence says that the build has yet to run. */
export function lookOf({ state, verdict, canAccept, skeleton, guess, remaining }: Offer): Look {
  if (state !== "ready" && !canAccept) {
    return state === "closed" ? "verifying" : state;
  } else if (skeleton || guess) {
    return skeleton ? "skeleton" : "guess";
  } else if (verdict === "checked" && remaining.length > 0) {
    return "partial";
  }
  return verdict === "unverified" ? "verifying" : verdict;
}

export function headingOf(offer: Offer): string {
  return HEADINGS[lookOf(offer)].replace("repair", offer.kind);
}

/** Whether its change is in the user's files. */
export function isApplied(offer: Offer): boolean {
  return offer.state === "accepted" || offer.state === "failed";
}

/** Whoever agreed to a checked repair also agrees to it verified, but not to it turned partial. */
export function isAsGood(seen: string, now: string): boolean {
  return seen === now || (seen === "checked" && now === "verified");
}
