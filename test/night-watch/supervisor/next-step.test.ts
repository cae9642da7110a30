import * as v from "valibot";
import { expect, test } from "vitest";
import { Config } from "../../../src/night-watch/state/config.ts";
import { selectNextStep } from "../../../src/night-watch/supervisor/next-step.ts";

const usage = { worker: { tokens: 1, costUsd: 0.1 }, reviewer: { tokens: 0, costUsd: 0 } };
const createRound = (fields) => ({
  state: "FAIL",
  cause: "criteria",
  reason: "exit 1",
  report: "",
  changed: false,
  endedAt: 0,
  usage,
  ...fields,
});
const createRejectedRound = (findings) => createRound({ cause: "rejected", findings });
const timedOut = createRound({ state: "CRASHED", cause: "deadline", changed: true });
const continued = createRound({
  state: "CONTINUED",
  cause: "deadline",
  changed: true,
  report: "NEEDS APPROVAL: publish",
});
const failsOnlyInCopy = createRound({ changed: true, workspaceDifferences: ["dist/"] });
const stopped = createRound({ state: "CRASHED", cause: "interrupted" });
const createPassedRound = (metric) => createRound({ state: "PASS", cause: "verified", changed: true, metric });
const discarded = createRound({ cause: "metric", changed: true, metric: 269 });
const blocked = createRound({ state: "BLOCKED", cause: "blocked" });
const providerError = createRound({ cause: "provider", changed: true });
const createApprovalRound = (output) =>
  createRound({ changed: true, report: "NEEDS APPROVAL: the key", criteria: { ending: { code: 1 }, output } });
const METRIC = { minimize: "bench" };

function selectStepAfter(
  rounds,
  { config = {}, now = 1e6, stop = false, firstRound = 1, state = { kind: "running" } } = {},
) {
  const shift = { n: 1, startedAt: 0, earlierMs: 0, firstRound };
  const numberedRounds = rounds.map((round, index) => ({ ...round, n: index + 1 }));
  const baseline = { metric: { value: 60, noise: 1 } };
  return selectNextStep(
    { config: v.parse(Config, config), shift, baseline, prepared: { run: 1 }, rounds: numberedRounds, state },
    now,
    stop,
  );
}

test.each([
  ["two idle rounds that fail identically", [createRound(), createRound()], {}, "HALT_STAGNANT"],
  ["two idle rounds that fail differently", [createRejectedRound("a"), createRejectedRound("b")], {}, "work"],
  ["four idle rounds with different findings", [..."abcd"].map(createRejectedRound), {}, "HALT_STAGNANT"],
  ["timeouts of rounds with changes", [timedOut, timedOut, timedOut], {}, "work"],
  [
    "failed rounds with changes",
    [createRound({ changed: true }), createRound({ changed: true }), timedOut],
    {},
    "work",
  ],
  ["a change between idle rounds", [createRound(), createRound({ changed: true }), createRound()], {}, "work"],
  ["one round that passes only in the workspace", [createRound({ changed: true }), failsOnlyInCopy], {}, "work"],
  ["two rounds that pass only in the workspace", [failsOnlyInCopy, failsOnlyInCopy], {}, "HALT_ERROR"],
  ["stops", [stopped, stopped, stopped, stopped], {}, "work"],
  ["idle rounds around a stop", [createRound(), stopped, createRound()], {}, "HALT_STAGNANT"],
  ["idle rounds before a resume", [createRound(), createRound(), createRound()], { firstRound: 3 }, "work"],
  ["an idle rejection, before the idle delay ends", [createRejectedRound("a")], { now: 299_999 }, "wait"],
  ["an idle rejection, when the idle delay ends", [createRejectedRound("a")], { now: 300_000 }, "work"],
  ["ten replies of ten cents", Array(10).fill(timedOut), { config: { maxCostUsd: 1, maxRounds: 99 } }, "HALT_BUDGET"],
  [
    "a handoff before a budget limit",
    [createRound({ state: "CONTINUED", cause: "cap", reasonCode: "cost-limit", changed: true })],
    {},
    "HALT_BUDGET",
  ],
  [
    "a pass with an exceeded budget and a stop request",
    [createPassedRound()],
    { config: { maxTokens: 1 }, stop: true },
    "DONE",
  ],
  ["a pass, and a resume with more to do", [createPassedRound()], { firstRound: 2 }, "work"],
  ["a running round, even with a stop", [{ state: "RUNNING", usage }], { stop: true }, "recover"],
  ["an internal error", [], { state: { kind: "faulted", cause: "full" } }, "HALT_ERROR"],
  ["a supervisor restart during a backoff", [], { state: { kind: "backoff", retryAt: 2e6 } }, "wait"],
  ["hours of waiting for another task", [], { state: { kind: "waiting" }, config: { maxHours: 0.1 } }, "queue"],
  ["one non-retryable provider error", [providerError], {}, "work"],
  ["two non-retryable provider errors", [providerError, providerError], {}, "HALT_ERROR"],
  ["a question in the last round", [blocked], { config: { maxRounds: 1 } }, "HALT_BLOCKED"],
  ["the answer to a question in the last round", [blocked], { config: { maxRounds: 1 }, firstRound: 2 }, "work"],
  [
    "two rounds that ask for approval without progress",
    [createApprovalRound("2 fail in 1.5s"), createApprovalRound("2 fail in 1.7s")],
    {},
    "HALT_BLOCKED",
  ],
  [
    "two rounds that ask for approval with progress",
    [createApprovalRound("2 fail"), createApprovalRound("1 fail")],
    {},
    "work",
  ],
  ["two handoffs that ask for approval", [continued, continued], {}, "work"],
  ["an improvement, with no target", [createPassedRound(17.6)], { config: METRIC }, "work"],
  ["an improvement short of the target", [createPassedRound(17.6)], { config: { ...METRIC, target: 10 } }, "work"],
  ["an improvement at the target", [createPassedRound(17.6)], { config: { ...METRIC, target: 20 } }, "DONE"],
  [
    "an improvement and a round without changes",
    [createPassedRound(17.6), { ...discarded, changed: false }],
    { config: METRIC },
    "DONE",
  ],
  [
    "an improvement and the last round",
    [createPassedRound(17.6), discarded],
    { config: { ...METRIC, maxRounds: 2 } },
    "DONE",
  ],
  [
    "an improvement and a plateau",
    [createPassedRound(17.6), discarded, discarded, discarded],
    { config: METRIC },
    "DONE",
  ],
  [
    "a plateau short of the target",
    [createPassedRound(17.6), discarded, discarded, discarded],
    { config: { ...METRIC, target: 1 } },
    "HALT_STAGNANT",
  ],
  ["the last round without any improvement", [discarded], { config: { ...METRIC, maxRounds: 1 } }, "HALT_BUDGET"],
])("selects the next step after %s", (_, rounds, options, expected) => {
  const { outcome, kind } = selectStepAfter(rounds, options);
  expect(outcome ?? kind).toBe(expected);
});

test.each([
  [1, "1 round changed nothing and failed."],
  [2, "2 rounds in a row changed nothing and failed the same way."],
])("with stagnantRounds %i, the halt reason is: %s", (stagnantRounds, reason) => {
  expect(selectStepAfter([createRound(), createRound()], { config: { stagnantRounds } }).reason).toBe(reason);
});

test.each([
  ["round-limit", [timedOut], { config: { maxRounds: 1 } }],
  ["cost-limit", [timedOut], { config: { maxCostUsd: 0.1 } }],
  ["token-limit", [timedOut], { config: { maxTokens: 1 } }],
  ["time-limit", [timedOut], { config: { maxHours: 0.1 } }],
  ["token-limit", [createRound({ cause: "cap", reasonCode: "token-limit" })], {}],
  ["no-progress", [createRound(), createRound()], {}],
  ["question", [blocked], {}],
  ["pinned-file-question", [{ ...blocked, reason: "May I edit the pinned test?" }], {}],
  ["setup-failed", [], { state: { kind: "faulted", reasonCode: "setup-failed", cause: "exit 1" } }],
])("the end step has the reason code %s", (expected, rounds, options) => {
  expect(selectStepAfter(rounds, options).reasonCode).toBe(expected);
});
