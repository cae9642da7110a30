import { readdirSync } from "node:fs";
import * as fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { LIMITS } from "../../src/util/limits.ts";
import { listPendingWakeIds } from "../../src/wake/mailbox.ts";
import { createSession, runUntilIdle, useFakeClock } from "./support.ts";

// Fake timers would advance while a real asynchronous readdir is in progress.
vi.mock("node:fs/promises", () => ({ readdir: async (path) => readdirSync(path) }));

beforeEach(useFakeClock);

// Each id is also the content of its wake, so these ids have two dedupe keys, and both get throttled.
const id = fc.nat(11).map((n) => `${n % 2 ? "w" : "x"}${n}`);
const urgency = fc.constantFrom("afterTools", "afterTools", "afterRun", "quiet");
const step = fc.oneof(
  { weight: 5, arbitrary: fc.tuple(fc.constant("post"), id, urgency) },
  { weight: 1, arbitrary: fc.tuple(fc.constantFrom("withdraw", "deliverInline"), id) },
  { weight: 4, arbitrary: fc.tuple(fc.constantFrom("tools", "settle"), fc.boolean()) },
  { weight: 6, arbitrary: fc.tuple(fc.constantFrom("run", "run", "run", "wait", "compact", "reload", "crash")) },
);

test("in any order of events, each wake is recorded once unless it is delivered inline or withdrawn", async () => {
  const property = fc.asyncProperty(fc.array(step, { maxLength: 50, size: "max" }), async (steps) => {
    vi.clearAllTimers();
    const { directory, post, pi } = createSession();
    const posted = new Set<string>();
    const cancelledAfterDispatch = new Set<string>();
    const cancelledBeforeDispatch = new Set<string>();
    const deliveredInline = new Set<string>();
    const cancel = (wake: string) =>
      (pi.dispatchedIds.has(wake) ? cancelledAfterDispatch : cancelledBeforeDispatch).add(wake);
    const storeToolResults = () => {
      if (pi.state === "running") for (const wake of deliveredInline) cancel(wake);
      deliveredInline.clear();
    };
    const actions = {
      post: (wake, urgency) => {
        posted.add(wake);
        post(wake, urgency);
        return pi.dispatcher.poll();
      },
      withdraw: (wake) => cancel(wake) && pi.dispatcher.tracker.withdraw(wake),
      deliverInline: (wake) =>
        pi.state === "running" && deliveredInline.add(wake) && deliverInline(pi.dispatcher.tracker, wake),
      tools: (dropped) => storeToolResults() ?? pi.finishToolBatch(dropped),
      settle: (aborted) => storeToolResults() ?? pi.settle(aborted),
      run: () => pi.startRun(),
      wait: () => vi.advanceTimersByTimeAsync(300),
      compact: () => pi.toggleCompaction(),
      reload: () => pi.reload(),
      // The tool result is lost in the crash, so its wake must be delivered again.
      crash: () => deliveredInline.clear() ?? pi.crash(),
    };
    for (const [name, ...args] of steps) await actions[name](...args);

    storeToolResults();
    await runUntilIdle(pi);
    const expectedIds = [...posted].filter(
      (wake) => !cancelledAfterDispatch.has(wake) && !cancelledBeforeDispatch.has(wake),
    );
    expect(pi.listRecordedIds()).toEqual(
      expect.arrayContaining(expectedIds.filter((wake) => !pi.deferredIds.has(wake))),
    );
    await pi.startRun();
    await runUntilIdle(pi);
    expect(pi.listRecordedIds()).toEqual(expect.arrayContaining(expectedIds));
    expect(pi.listRecordedIds()).toEqual([...new Set(pi.listRecordedIds())]);
    expect(pi.listRecordedIds().filter((wake) => cancelledBeforeDispatch.has(wake))).toEqual([]);
    expect([listPendingWakeIds(directory), pi.errors, vi.getTimerCount()]).toEqual([[], [], 0]);
  });
  await fc.assert(property, { seed: 20, numRuns: 200 });
});

test("sends the first wake immediately", async () => {
  const { post, pi } = createSession();
  post("first");
  await pi.dispatcher.poll();
  expect(pi.state).toBe("starting");
});

test("delivers a burst in batches within the size limit, and then each afterRun wake separately", async () => {
  const { post, pi } = createSession();
  post("first");
  await pi.dispatcher.poll();
  await pi.startRun();
  for (const name of ["a", "b", "c"]) post(name, "afterTools", name.repeat(LIMITS.wakeBatchChars / 2));
  for (const name of ["y", "z"]) post(name, "afterRun");
  await runUntilIdle(pi);
  expect(pi.entries.map(({ details }) => details.wakeIds.join())).toEqual(["first", "a,b", "c", "y", "z"]);
});

test("resends a message that pi accepts and never records", async () => {
  const { post, pi } = createSession();
  post("dropped");
  await pi.dispatcher.poll();
  pi.state = "idle";
  await vi.advanceTimersByTimeAsync(31_000);
  expect(pi.state).toBe("starting");
});

test("starts no turn after a reload that immediately follows an abort", async () => {
  const { post, pi } = createSession();
  await pi.startRun();
  post("pending");
  await pi.dispatcher.poll();
  pi.state = "idle";
  await Promise.all([pi.dispatcher.onRunSettled(true), pi.reload()]);
  await vi.advanceTimersByTimeAsync(1100);
  expect([pi.state, pi.dispatcher.tracker.listIds("deferred")]).toEqual(["idle", ["pending"]]);
});

function deliverInline(tracker, wake) {
  tracker.addInlineDelivery(wake, { toolCallId: "call" });
  tracker.onToolCallEnd("call", "its result");
}
