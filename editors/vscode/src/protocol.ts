// The server's own messages. docs/protocol.md describes them.

export interface Status {
  state: "untrusted" | "idle" | "building" | "repairing" | "offer" | "error";
  problems: number;
  tests?:
    "not run" | "running" | "passed" | "failed" | "outdated" | "waiting" | "does not compile" | "cancelled";
  waiting?: number;
  message: string;
  offer: string | null;
}

export interface OfferFile {
  uri: string;
  path: string;
  before: string | null;
  after: string | null;
  oldUri?: string;
  oldPath?: string;
  beforeBytes?: string;
  afterBytes?: string;
}

export interface Offer {
  id: string;
  state: "verifying" | "ready" | "stale" | "closed";
  verdict: "verified" | "partial" | "guess" | "unverified";
  skeleton?: boolean;
  needsTestChanges?: boolean;
  title: string;
  steps: { proposer: string; summary: string }[];
  evidence: string;
  protection?: string | null;
  differences?: string[];
  remaining: string[];
  problems?: string[];
  toCheck?: string[];
  notes: string[];
  files: OfferFile[];
}

export interface ApplyResult {
  applied: boolean;
  reason?: string;
}

export interface Run {
  started: string;
  status: string;
  outcome?: string;
  subject?: string;
  summary: string;
  reportUri: string;
}

export interface Finding {
  name: string;
  ok: boolean;
  required: boolean;
  detail: string;
  remedy: string | null;
}

export interface Models {
  models: string[];
  error: string | null;
}

export interface Failure {
  level: "warning" | "error";
  message: string;
  next: { title: string } & ({ command: string; argument: object } | { uri: string; line: number });
}

export interface Span {
  start: { line: number; character: number };
  end: { line: number; character: number };
}

export interface Place {
  uri: string;
  range: Span;
}

export interface TestFailure {
  message: string;
  location: Place | null;
  expected: string | null;
  actual: string | null;
  related: { location: Place; message: string }[];
}

export interface Test {
  id: string;
  module: string;
  class: string;
  name: string;
  uri: string | null;
  range: Span | null;
  state:
    | "not run"
    | "running"
    | "passed"
    | "failed"
    | "skipped"
    | "outdated"
    | "waiting"
    | "does not compile"
    | "cancelled";
  classRange?: Span | null;
  leftOut?: boolean;
  last: "passed" | "failed" | "skipped" | null;
  seconds: number | null;
  failures: TestFailure[];
}

export interface TestsChanged {
  project: string;
  tests: Test[];
  removed: string[];
}

export interface Coverage {
  files: { uri: string; covered: number[]; uncovered: number[] }[];
}

export interface EditorModel {
  id: string;
  name: string;
  destination: string;
  window: number;
}

export interface Chat {
  id: string;
  model: string;
  messages: { role: "system" | "user" | "assistant"; content: string }[];
  maxTokens: number;
}

export type ChatResult = { text: string; cutOff?: boolean } | { error: string };
