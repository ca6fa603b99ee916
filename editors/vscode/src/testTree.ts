// The server's tests as items of VS Code's Testing view: project, class, test.

import { Range, type TestController, type TestItem, type TestItemCollection, Uri } from "vscode";
import { withoutIcons } from "./messages";
import type { Span, Test } from "./protocol";

export interface Leaf {
  project: string;
  test: Test;
  item: TestItem;
}

const NOTES: Partial<Record<Test["state"], string>> = {
  outdated: "outdated",
  waiting: "waits for your agreement",
  "does not compile": "does not compile",
  cancelled: "cancelled",
};

export class TestTree {
  private readonly byKey = new Map<string, Leaf>();

  constructor(private readonly controller: TestController) {}

  /** The tests at or below `items`; by default all. */
  leaves(items?: readonly TestItem[]): Leaf[] {
    const chosen = new Set(items);
    const isChosen = (item?: TestItem): boolean => !!item && (chosen.has(item) || isChosen(item.parent));
    return [...this.byKey.values()].filter(({ item }) => !items || isChosen(item));
  }

  put(project: string, test: Test): Leaf {
    const uri = test.uri ? Uri.parse(test.uri) : undefined;
    const key = keyOf(project, test.id);
    if (this.byKey.get(key)?.test.uri !== test.uri) {
      this.remove(project, test.id); // an item cannot move to another file
    }
    const folder = Uri.parse(project);
    const root = this.child(this.controller.items, project, folder.path.split("/").at(-1) ?? "", folder);
    const [, prefix = "", name = ""] =
      (test.class.endsWith(".py") ? /^(?:(.*)\/)?(.*)$/ : /^(?:(.*)\.)?(.*)$/).exec(test.class) ?? [];
    const suite = this.child(root.children, `${test.module} ${test.class}`, name.replaceAll("$", "."), uri);
    suite.description = withoutIcons(prefix);
    if (test.classRange && !test.class.endsWith(".py")) {
      suite.range = rangeOf(test.classRange);
    }
    const item = this.child(suite.children, test.id, test.name || "all tests", uri);
    item.range = test.range ? rangeOf(test.range) : undefined;
    item.description = noteOn(test);
    item.busy = test.state === "running";
    const leaf = Object.assign(this.byKey.get(key) ?? {}, { project, test, item });
    this.byKey.set(key, leaf);
    return leaf;
  }

  /** VS Code gives a class or a project a green tick once any of its tests has passed, and none has failed. */
  sumUp(): void {
    const leaves = this.leaves();
    const busy = new Set(leaves.filter(({ item }) => item.busy).map(({ item }) => item.parent));
    this.controller.items.forEach((root) => {
      const own = leaves.filter(({ project }) => project === root.id).map(({ test }) => test);
      root.description = withoutAResult(own);
      root.busy = own.some(({ state }) => state === "running");
      root.children.forEach((suite) => (suite.busy = busy.has(suite)));
    });
  }

  remove(project: string, id: string): void {
    let item = this.byKey.get(keyOf(project, id))?.item;
    this.byKey.delete(keyOf(project, id));
    while (item?.children.size === 0) {
      const { parent } = item;
      (parent?.children ?? this.controller.items).delete(item.id);
      item = parent;
    }
  }

  private child(siblings: TestItemCollection, id: string, label: string, uri?: Uri): TestItem {
    let item = siblings.get(id);
    if (!item) {
      item = this.controller.createTestItem(id, withoutIcons(label), uri);
      siblings.add(item);
    }
    return item;
  }
}

/** Never undefined: VS Code would take that for "no change", and keep the old note. */
function noteOn(test: Test): string {
  return NOTES[test.state] ?? (test.leftOut ? "left out by the build" : "");
}

/** As in "2 outdated, 1 waiting". */
function withoutAResult(tests: Test[]): string {
  return (["not run", "cancelled", "outdated", "waiting"] as const)
    .map((state) => ({ state, count: tests.filter((test) => test.state === state && !test.leftOut).length }))
    .filter(({ count }) => count > 0)
    .map(({ state, count }) => `${count} ${state}`)
    .join(", ");
}

export function keyOf(project: string, id: string): string {
  return `${project} ${id}`;
}

export function rangeOf({ start, end }: Span): Range {
  return new Range(start.line, start.character, end.line, end.character);
}
