// Shows in VS Code's Testing view what the server's tests do, and runs those that the user picks there.

import { type Disposable, FileCoverage, Location, Position, StatementCoverage, TestMessage } from "vscode";
import { TestMessageStackFrame, type TestRun, TestRunProfileKind, TestRunRequest, tests, Uri } from "vscode";
import { workspace } from "vscode";
import type { Coverage, Place, Test, TestFailure, TestsChanged } from "./protocol";
import type { Server } from "./server";
import { keyOf, type Leaf, rangeOf, TestTree } from "./testTree";

/** Keeps the server's tests, and shows them while the setting `showTests` is on. */
export class Tests implements Disposable {
  private readonly known = new Map<string, { project: string; test: Test }>();
  private readonly parts: Disposable[];
  private view?: TestView;

  constructor(private readonly server: Server) {
    this.parts = [
      server.onTests((change) => this.update(change)),
      workspace.onDidChangeConfiguration(() => this.showOrHide()),
    ];
  }

  dispose(): void {
    [this.view, ...this.parts].forEach((part) => void part?.dispose());
  }

  /** Without a change, the server has gone, and its tests with it. */
  private update(change?: TestsChanged): void {
    if (change) {
      const { project } = change;
      change.removed.forEach((id) => this.known.delete(keyOf(project, id)));
      change.tests.forEach((test) => this.known.set(keyOf(project, test.id), { project, test }));
      this.view?.update(project, change.tests, change.removed);
    } else {
      this.known.clear();
    }
    this.showOrHide();
  }

  private showOrHide(): void {
    if (this.known.size === 0 || !workspace.getConfiguration("compileloop").get("showTests")) {
      this.view?.dispose();
      this.view = undefined;
    } else if (!this.view) {
      this.view = new TestView(this.server);
      for (const [project, found] of byProject([...this.known.values()])) {
        this.view.update(
          project,
          found.map(({ test }) => test),
        );
      }
    }
  }
}

class TestView implements Disposable {
  private readonly controller = tests.createTestController("compileloop", "CompileLoop");
  private readonly tree = new TestTree(this.controller);
  /** The tests that the user has asked for and that have no result yet, each with its run. */
  private readonly asked = new Map<Leaf, TestRun>();
  /** The run for results that nobody asked for here, such as those after a save. */
  private unasked?: TestRun;

  constructor(private readonly server: Server) {
    const run = (request: TestRunRequest) => this.run(request);
    const lines = new WeakMap<FileCoverage, StatementCoverage[]>();
    const cover = (request: TestRunRequest) => this.run(request, lines);
    this.controller.createRunProfile("Run with CompileLoop", TestRunProfileKind.Run, run, true);
    const kind = TestRunProfileKind.Coverage;
    const profile = this.controller.createRunProfile("Coverage with CompileLoop", kind, cover, true);
    profile.loadDetailedCoverage = (_, file) => Promise.resolve(lines.get(file) ?? []);
  }

  dispose(): void {
    this.unasked?.end();
    this.controller.dispose();
  }

  update(project: string, changed: Test[], removed: string[] = []): void {
    removed.forEach((id) => this.tree.remove(project, id));
    const before = new Map(this.tree.leaves().map((leaf) => [leaf, leaf.test]));
    const leaves = changed.map((test) => this.tree.put(project, test));
    for (const leaf of leaves.filter((leaf) => isNews(leaf.test, before.get(leaf)))) {
      report(leaf, this.asked.get(leaf) ?? (this.unasked ??= this.startUnasked()));
      this.asked.delete(leaf);
    }
    this.dim(leaves);
    this.tree.sumUp();
    if (!this.tree.leaves().some(({ test }) => test.state === "running")) {
      this.unasked?.end();
      this.unasked = undefined;
    }
  }

  private startUnasked(): TestRun {
    // The last argument keeps the results panel from opening at every save.
    return this.start(new TestRunRequest(undefined, undefined, undefined, false, true));
  }

  private start(request: TestRunRequest): TestRun {
    // Not persisted, because after a reload nobody knows whether a result still holds.
    const run = this.controller.createTestRun(request, "CompileLoop", false);
    run.token.onCancellationRequested(() => this.server.run("cancel"));
    return run;
  }

  private dim(leaves: Leaf[]): void {
    const items = leaves.filter(({ test }) => !hasResult(test) && test.state !== "does not compile");
    if (items.length > 0) {
      this.controller.invalidateTestResults(items.map(({ item }) => item));
    }
  }

  private async run(request: TestRunRequest, lines?: WeakMap<FileCoverage, StatementCoverage[]>) {
    const excluded = new Set(this.tree.leaves(request.exclude ?? []));
    const chosen = this.tree.leaves(request.include).filter((leaf) => !excluded.has(leaf));
    const run = this.start(request);
    chosen.forEach((leaf) => this.asked.set(leaf, run));
    try {
      for (const [uri, leaves] of byProject(chosen)) {
        const argument = { uri, tests: leaves.map(({ test }) => test.id) };
        if (!run.token.isCancellationRequested) {
          await this.server.run("runTests", { ...argument, wait: true });
        }
        if (lines && !run.token.isCancellationRequested) {
          addCoverage(run, await this.server.run<Coverage | null>("coverage", argument), lines);
        }
      }
    } finally {
      chosen.filter((leaf) => this.asked.get(leaf) === run).forEach((leaf) => this.asked.delete(leaf));
      run.end();
    }
  }
}

function hasResult(test: Test): boolean {
  return test.state === test.last;
}

/**
 * Only an outcome goes into a run. VS Code calls a test "skipped" that was started there and got none,
 * and an earlier result would pass for a new one.
 */
function isNews(test: Test, before?: Test): boolean {
  if (test.state !== before?.state && (hasResult(test) || test.state === "does not compile")) {
    return true;
  }
  // A result may be outdated by the time that it comes.
  const result = (test: Test) => JSON.stringify([test.last, test.failures.map(({ message }) => message)]);
  return test.last !== null && before !== undefined && result(test) !== result(before);
}

function report({ test, item }: Leaf, run: TestRun): void {
  const duration = test.seconds === null ? undefined : test.seconds * 1000;
  if (test.state === "does not compile") {
    return run.errored(item, []); // the compiler's errors are shown where they lie
  }
  if (test.output) {
    run.appendOutput(`${test.output.trimEnd()}\n`.replace(/\r?\n/g, "\r\n"), undefined, item);
  }
  if (test.last === "passed") {
    run.passed(item, duration);
  } else if (test.last === "failed") {
    run.failed(item, test.failures.map(testMessage), duration);
  } else if (test.last === "skipped") {
    run.skipped(item);
  }
}

function testMessage({ message, location, expected, actual, related, stack }: TestFailure): TestMessage {
  const shown =
    expected !== null && actual !== null
      ? TestMessage.diff(message, expected, actual)
      : new TestMessage(message);
  shown.location = location ? new Location(Uri.parse(location.uri), rangeOf(location.range)) : undefined;
  const lineOf = ({ uri, range }: Place) => `${uri} ${range.start.line}`;
  const inStack = new Set(stack.map(({ location }) => lineOf(location)));
  shown.stackTrace = [...stack, ...related.filter(({ location }) => !inStack.has(lineOf(location)))].map(
    ({ message, location: { uri, range } }) =>
      new TestMessageStackFrame(message, Uri.parse(uri), rangeOf(range).start),
  );
  return shown;
}

function addCoverage(
  run: TestRun,
  coverage: Coverage | null | undefined,
  lines: WeakMap<FileCoverage, StatementCoverage[]>,
): void {
  for (const { uri, covered, uncovered } of coverage?.files ?? []) {
    const details = [
      ...covered.map((line) => new StatementCoverage(true, new Position(line, 0))),
      ...uncovered.map((line) => new StatementCoverage(false, new Position(line, 0))),
    ];
    const file = FileCoverage.fromDetails(Uri.parse(uri), details);
    lines.set(file, details);
    run.addCoverage(file);
  }
}

function byProject<Item extends { project: string }>(items: Item[]): Map<string, Item[]> {
  const projects = new Set(items.map(({ project }) => project));
  return new Map([...projects].map((name) => [name, items.filter(({ project }) => project === name)]));
}
