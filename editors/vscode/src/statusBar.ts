// The status bar entry, and a stop button beside it while something runs.

import { Disposable, StatusBarAlignment, ThemeColor, window } from "vscode";
import { count, oneLine, quoted, withoutIcons } from "./messages";
import type { Offers } from "./offers";
import type { Offer, Status } from "./protocol";
import type { Condition, Server } from "./server";
import { headingOf, lookOf } from "./look";

interface Appearance {
  icon: string;
  text: string;
  background?: "warning" | "error";
}

const TESTS: Record<NonNullable<Status["tests"]>, Appearance> = {
  passed: { icon: "check", text: "" },
  failed: { icon: "error", text: "tests failed" },
  running: { icon: "sync~spin", text: "tests running" },
  outdated: { icon: "history", text: "tests outdated" },
  cancelled: { icon: "circle-slash", text: "tests cancelled" },
  waiting: { icon: "debug-pause", text: "" },
  "does not compile": { icon: "error", text: "tests do not compile" },
  "not run": { icon: "circle-large-outline", text: "tests not run" },
};

export function statusBar(server: Server, offers: Offers): Disposable {
  const entry = window.createStatusBarItem("status", StatusBarAlignment.Left, 2);
  entry.name = "CompileLoop";
  const stop = window.createStatusBarItem("cancel", StatusBarAlignment.Left, 1);
  stop.name = "CompileLoop: Cancel";
  stop.text = "$(debug-stop) Cancel";
  stop.tooltip = "Cancel the repair";
  stop.command = "compileloop.cancel";

  function show(): void {
    const { condition } = server;
    const offer = offers.newest;
    const { icon, text, background } = offer ? ofOffer(offer, condition) : ofCondition(condition);
    entry.text = `$(${icon}) CompileLoop${text && `: ${withoutIcons(oneLine(quoted(text), 60))}`}`;
    entry.backgroundColor = background && new ThemeColor(`statusBarItem.${background}Background`);
    if (offer) {
      [entry.tooltip, entry.command] = [quoted(`${offer.title}\nClick to review`), "compileloop.review"];
    } else if (condition.state === "repairing") {
      [entry.tooltip, entry.command] = ["Click to watch its steps", "compileloop.steps"];
    } else {
      [entry.tooltip, entry.command] = [quoted(condition.message), "compileloop.menu"];
    }
    if (condition.state !== "dormant") {
      entry.show();
    }
    if (condition.state === "repairing" || offer?.state === "verifying") {
      stop.show();
    } else {
      stop.hide();
    }
  }

  show();
  return Disposable.from(entry, stop, server.onDidChange(show), offers.onDidChange(show));
}

function ofOffer(offer: Offer, condition: Condition): Appearance {
  const look = lookOf(offer);
  const text = headingOf(offer).toLowerCase();
  switch (look) {
    case "verified":
      return { icon: "verified-filled", text: `${text} ready` };
    case "partial":
    case "guess":
    case "skeleton":
      return { icon: "warning", text: `${text} ready`, background: "warning" };
    case "checked":
      return { icon: "color-mode", text: `${text} ${offer.canAccept ? "ready " : ""}· verifying` };
    case "accepted":
      return duringABuild(condition, `verifying the accepted ${offer.kind}`);
    case "failed":
      return { icon: "error", text: `the accepted ${offer.kind} failed`, background: "error" };
    case "verifying":
      return { icon: "sync~spin", text: "verifying a repair" };
    case "stale":
      return { icon: "history", text };
  }
}

function ofCondition(condition: Condition): Appearance {
  switch (condition.state) {
    case "restricted":
    case "untrusted":
      return { icon: "shield", text: "not trusted" };
    case "missing":
      return { icon: "cloud-download", text: "install the server", background: "warning" };
    case "dormant":
    case "starting":
      return { icon: "sync~spin", text: condition.message.toLowerCase() };
    case "stopped":
      return { icon: "error", text: "stopped", background: "error" };
    case "error":
      return { icon: "error", text: "cannot build", background: "error" };
    case "building":
      return duringABuild(condition, "building");
    case "repairing":
      return { icon: "sync~spin", text: `repairing · ${condition.message}` };
    case "idle":
    case "offer":
      return withWaiting(
        condition.problems > 0
          ? { icon: "tools", text: count(condition.problems, "problem") }
          : TESTS[condition.tests ?? "not run"],
        condition.waiting ?? 0,
      );
  }
}

/** The user works on meanwhile, and must still see what breaks. */
function duringABuild(condition: Condition, text: string): Appearance {
  const { problems } = condition as Partial<Status>;
  return { icon: "sync~spin", text: problems ? `${count(problems, "problem")} · ${text}` : text };
}

function withWaiting({ icon, text }: Appearance, waiting: number): Appearance {
  const note = waiting > 0 ? `${count(waiting, "test")} waiting` : "";
  return { icon, text: [text, note].filter(Boolean).join(" · ") };
}
