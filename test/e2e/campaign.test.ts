import { expect, test } from "vitest";
import { runIteration } from "../../campaign/iteration.ts";
import { applyMutation, MUTATIONS } from "../../campaign/mutations.ts";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";

// The test timeout is disabled because the iteration has its own timeouts and must clean up its processes.
test("a short fault campaign violates no invariant", async () => {
  const options = { seed: "short", wakeCount: 28, roundCount: 3, packageRoot: PACKAGE_ROOT, timeoutMs: 90_000 };
  const { violations, counts } = await runIteration({ ...options, checkoutKind: "dirty checkout", sandbox: "auto" });
  expect([...violations]).toEqual([]);
  expect(counts.get("wakes")).toBeGreaterThan(15);
  expect([...counts.keys()]).toEqual(
    expect.arrayContaining([
      "tasks",
      "checkout: identical after clean",
      "user: commit",
      "user: stash",
      "fault: kill during a copy",
      "fault: kill during the apply at DONE",
      "fault: kill during undo",
      "fault: kill during apply",
      "fault: kill pi",
      "fault: abort",
      "fault: reload",
      "fault: compact",
    ]),
  );
}, 0);

test.each(Object.keys(MUTATIONS))("--break %s matches the current source", (name) => {
  expect(() => applyMutation(name)).not.toThrow();
});
