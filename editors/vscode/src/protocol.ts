// The server's own messages. docs/reference/protocol.md describes them.

export interface Status {
  state: "untrusted" | "idle" | "building" | "repairing" | "offer" | "error";
  problems: number;
  tests?:
    "not run" | "running" | "passed" | "failed" | "outdated" | "waiting" | "does not compile" | "cancelled";
  waiting?: number;
  message: string;
  offer: string | null;
  steps?: string[];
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
  kind: "repair" | "upgrade" | "test";
  state: "verifying" | "checked" | "ready" | "stale" | "accepted" | "failed" | "closed";
  verdict: "verified" | "partial" | "guess" | "checked" | "failed" | "unverified";
  canAccept: boolean;
  skeleton?: boolean;
  guess?: boolean;
  needsTestChanges?: boolean;
  title: string;
  steps: { proposer: string; summary: string }[];
  evidence: string;
  protection?: string | null;
  differences?: string[];
  remaining: string[];
  failures: string[];
  problems?: string[];
  toCheck?: string[];
  reason?: string | null;
  undecided?: string[];
  gaps?: string[];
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
  level: "info" | "warning" | "error";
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
  stack: { location: Place; message: string }[];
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
  output: string;
}

export interface TestsChanged {
  project: string;
  tests: Test[];
  removed: string[];
}

export interface Coverage {
  files: { uri: string; covered: number[]; uncovered: number[] }[];
}

export type Mark = "passed" | "failed" | "not run" | "unknown";

export interface Marks {
  lines: { line: number; state: Mark }[];
}

export interface CoveringTest {
  id: string;
  title: string;
  failed: boolean;
  location: Place | null;
}

export interface Values {
  test: string;
  lines: { line: number; text: string }[];
}

export interface Agent {
  name: string;
  title: string;
  destination: string;
}

export interface EditorModel {
  id: string;
  name: string;
  destination: string;
  window: number;
  takesTools: boolean;
}

/** Its arguments are the JSON text of one object. */
export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
}

export interface ChatMessage {
  role: "system" | "user" | "assistant";
  content: string;
  calls?: ToolCall[];
  results?: { id: string; content: string }[];
}

export interface Chat {
  id: string;
  model: string;
  messages: ChatMessage[];
  tools: { name: string; description: string; parameters: object }[];
  maxTokens: number;
}

export type ChatResult =
  { text: string; calls?: ToolCall[]; cutOff?: boolean } | { error: string; refusesTools?: boolean };
