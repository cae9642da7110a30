/** Fixed limits. docs/reference.md lists them for users. */
export const LIMITS = {
  configBytes: 1024 * 1024,

  // Night watch
  goalBytes: 4 * 1024 * 1024,
  planItems: 2000,
  slugChars: 64,
  noteChars: 100_000,
  protectedFiles: 20_000,
  newFileBytes: 10 * 1024 * 1024,
  untrackedBytes: 100 * 1024 * 1024,
  untrackedFiles: 50_000,
  keptIgnoredBytes: 10 * 1024 * 1024,
  secretFileBytes: 64 * 1024,
  secretFiles: 5000,
  evidenceTestNames: 200,
  scriptLogBytes: 10 * 1024 * 1024,
  summaryChars: 20_000,
  intendedPaths: 1000,
  historyChars: 8000,
  promptPatchChars: 60_000,
  markdownPatchChars: 20_000,
  htmlPatchChars: 1_000_000,
  scriptOutputLines: 50,
  scriptOutputChars: 6000,
  storedReplyChars: 8000,
  storedToolChars: 2000,

  // Jobs and wakes
  inlineMs: 1500,
  tailLines: 500,
  scriptBytes: 1024 * 1024,
  patternChars: 1000,
  messageChars: 8000,
  pipedMessageBytes: 512 * 1024,
  inboxFileBytes: 1024 * 1024,
  wakeBatchChars: 50_000,

  // Watches
  checkTimeoutSeconds: 3600,
  instructionChars: 20_000,
  quickRefChars: 500,
  contextRefs: 16,
  conditionChars: 20_000,
  labelChars: 120,
  pointerChars: 2000,
  watchPaths: 32,
  lastCheckSeconds: 5,
  consecutiveCheckErrors: 3,
  listedFinishedWatches: 20,
  followUpChars: 100_000,
  telemetryBytes: 1024 * 1024,
} as const;

export function createLimitError(subject: string, limit: number, unit: string): Error {
  return new Error(`${subject} is over the limit of ${limit.toLocaleString("en-US")} ${unit}.`);
}
