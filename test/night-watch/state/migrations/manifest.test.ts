import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { expect, test } from "vitest";
import { StoredManifest } from "../../../../src/night-watch/state/migrations/manifest.ts";

const FIXTURE_PATH = join(import.meta.dirname, "../../../fixtures/night-watch/v2/blocked/manifest.json");
const fixture = JSON.parse(readFileSync(FIXTURE_PATH, "utf8"));
const parseState = (state) => v.parse(StoredManifest, { ...fixture, state }).state;
const parseRound = (fields) =>
  v.parse(StoredManifest, { ...fixture, rounds: [{ ...fixture.rounds[0], ...fields }] }).rounds[0];

test.each([
  ["DONE", "The reviewer passed the work.", "goal-met"],
  ["STOPPED", "The owner stopped the task.", "stop-requested"],
  ["HALT_STAGNANT", "4 rounds in a row changed nothing.", "no-progress"],
  ["HALT_BUDGET", "The cap of 10 rounds is used up.", "round-limit"],
  ["HALT_BUDGET", "The cap of $5.00 is used up.", "cost-limit"],
  ["HALT_BUDGET", "The cap of 1,000 tokens is nearly used up, so the worker handed over.", "token-limit"],
  ["HALT_BUDGET", "The cap of 0.5 hours is used up.", "time-limit"],
  ["HALT_BLOCKED", "Is the cap of $5 per user?", "question"],
  ["HALT_BLOCKED", "May I edit the pinned test?", "pinned-file-question"],
  ["HALT_ERROR", "worktreeSetup exited with code 1.", "setup-failed"],
  ["HALT_ERROR", "The worktree has none. Give a command that makes it with --setup.", "setup-failed"],
  ["HALT_ERROR", "No space left on device.", "error"],
])("an end without a reason code, with outcome %s and reason %j, gets %s", (outcome, reason, expected) => {
  expect(parseState({ ...fixture.state, outcome, reason }).reasonCode).toBe(expected);
});

test("a stored reason code takes precedence over the sentence", () => {
  const state = { ...fixture.state, outcome: "HALT_ERROR", reason: "Unknown option --setup.", reasonCode: "error" };
  expect(parseState(state).reasonCode).toBe("error");
});

test("a faulted state and a budget handoff without a reason code get one", () => {
  expect(parseState({ kind: "faulted", cause: "worktreeSetup timed out." }).reasonCode).toBe("setup-failed");
  expect(parseRound({ cause: "cap", reason: "The cap of $1.00 is nearly used up." }).reasonCode).toBe("cost-limit");
});

test.each([
  [{ output: "[… 9 lines left out …]\nend" }, true],
  [{ output: "end" }, false],
  [{ output: "Loading…", isTruncated: false }, false],
])("the stored criteria result %j has isTruncated %s", (fields, expected) => {
  const criteria = { ending: { kind: "exited", code: 1 }, ...fields };
  expect(parseRound({ criteria }).criteria.isTruncated).toBe(expected);
});
