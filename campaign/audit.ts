// Checks wake delivery using only the session file and the model requests, independently of the product's mailbox.

import type { IterationContext } from "./context.ts";
import { SESSION_FILE } from "./session.ts";
import { JOB_RUNS_FILE } from "./wakes.ts";

/** Patterns that capture the token of a delivered outcome, in a wake or in a tool result that replaces the wake. */
const OUTCOME_PATTERNS = [
  /Message from "([\w-]+)"/g,
  /Job j\d+ "([\w-]+)" (?!has been running|has since ended)/g,
  /^(match-[\w-]+)$/gm,
  /Watch \w+ "([\w-]+)" (?:succeeded|is already true)/g,
  /Night-watch task ([\w-]+) ended/g,
];
/** Patterns that capture the token of a tool result after which a wake is expected. */
const PENDING_WAKE_PATTERNS = [/Job j\d+ "([\w-]+)" has been running/g, /Watch \w+ "([\w-]+)" is not true yet/g];
const LOST_JOB = /Job j\d+ "([\w-]+)" was lost/g;

type Content = string | { text?: string }[];
type Entry = { type: string; content?: Content; message?: { content?: Content } };

function extractTokens(texts: string[], patterns: RegExp[]): string[] {
  const text = texts.join("\n");
  return patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(([, token = ""]) => token));
}

function readSessionTexts(context: IterationContext): string[] {
  return context.readLines(SESSION_FILE).flatMap((line) => {
    const entry = parseEntry(line);
    const content = entry?.content ?? entry?.message?.content ?? [];
    return typeof content === "string" ? content : content.map(({ text = "" }) => text);
  });
}

/** Returns undefined for an incomplete line, which pi may still be writing. */
function parseEntry(line: string): Entry | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function listExpectedTokens(context: IterationContext, accepted: string[]): Set<string> {
  return new Set([
    ...accepted,
    ...context.readLines(JOB_RUNS_FILE),
    ...extractTokens(readSessionTexts(context), PENDING_WAKE_PATTERNS),
  ]);
}

export function listUnrecordedTokens(context: IterationContext, accepted: string[]): string[] {
  return [
    ...listExpectedTokens(context, accepted).difference(
      new Set(extractTokens(readSessionTexts(context), OUTCOME_PATTERNS)),
    ),
  ];
}

export function auditWakes(context: IterationContext, accepted: string[]): void {
  const recorded = extractTokens(readSessionTexts(context), OUTCOME_PATTERNS);
  const requests = context.testEnv.model.requests.map(({ messages }) =>
    extractTokens(
      messages.map(({ text }) => text),
      OUTCOME_PATTERNS,
    ),
  );
  const findDuplicates = (tokens: string[]): string[] => tokens.filter((token, index) => tokens.indexOf(token) < index);
  for (const token of findDuplicates(recorded))
    context.recordViolation("duplicate wake", `${token} is in the session more than once`);
  for (const token of requests.flatMap(findDuplicates))
    context.recordViolation("duplicate wake", `${token} is twice in one request`);
  // No injected fault kills a job's own process, so a lost job is a violation.
  for (const token of extractTokens(readSessionTexts(context), [LOST_JOB]))
    context.recordViolation("lost wake", `${token} lost its result`);

  const sent = new Set(requests.flat());
  for (const token of listExpectedTokens(context, accepted).union(new Set(recorded))) {
    context.incrementCounter("wakes");
    context.incrementCounter(`wake: ${token.replace(/-.*/, "")}`);
    if (recorded.includes(token) && !sent.has(token))
      context.recordViolation("lost wake", `${token} was not sent in any model request`);
  }
}
