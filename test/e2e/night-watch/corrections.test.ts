import { expect, test } from "vitest";
import { callBash, gateCall, passReview } from "../../../harness/task-replies.ts";
import { getBinPath } from "../../../harness/test-environment.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTestTask, simulateTask } from "../../night-watch/simulate-task.ts";
import { createTaskFixture } from "./support.ts";

test("resume accepts a longer timeout and a corrected protected file, and removes a pin", {
  tags: "extended",
}, async () => {
  const fixture = await createTaskFixture({
    files: { "check.sh": "sleep 60", "b.sh": "b", "c.sh": "c" },
    worker: [[callBash("echo : | tee b.sh c.sh"), gateCall, callBash("git checkout -q b.sh"), gateCall]],
  });
  const { testEnv } = fixture;
  const checks = ["--criteria", "sh check.sh", "--criteria-files", "*.sh", "--criteria-timeout", "0.002"];
  const { runRound } = await simulateTask(
    testEnv,
    await createTestTask(testEnv, ["--worktree", "--max-rounds", "1", ...checks]),
  );
  const { cautions, rounds, workspace } = await runRound(":", { skipsGate: true });
  expect(cautions[0]).toContain("resume --criteria-timeout");
  expect(rounds[0].reason).toMatch(/^The criteria timed out after/);

  const resume = ["resume", "--wait", "--max-rounds", "2", "--criteria-timeout", "1"];
  testEnv.writeFile(`${workspace}/check.sh`, "sleep 0.3");
  expect((await fixture.runCli(...resume, "--unpin", "c.js")).stderr).toContain(
    "matches none of the pinned files: b.sh, c.sh, check.sh",
  );
  expect((await fixture.runUntilEnd(...resume, "--unpin", "c.sh")).state).toBe("DONE");
  expect(fixture.getToolResults()[1]).toContain("must be restored: b.sh.");
});

test("the task's log file in the checkout does not invalidate a pass or appear in the diff", {
  tags: "extended",
}, async () => {
  const waitForLogLine = () =>
    waitUntil(() => fixture.testEnv.readFile("night.log").includes("reviewer:")).then(() => passReview());
  const fixture = await createTaskFixture({
    worker: [[callBash("echo x > work"), gateCall]],
    reviewer: [[callBash("true"), waitForLogLine]],
  });
  const start = `exec node "$0" start --wait --max-rounds 1 goal > night.log`;
  expect((await fixture.testEnv.run("sh", ["-c", start, getBinPath("night-watch")])).code).toBe(0);
  expect((await fixture.runCliOk("diff")).match(/^diff .*/gm)).toEqual(["diff --git a/work b/work"]);
});
