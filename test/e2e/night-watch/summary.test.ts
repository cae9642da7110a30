import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { callBash, callGate } from "../../../harness/task-replies.ts";
import { createTaskFixture } from "./support.ts";

test("a pass with a summary ends the round, and the user gets the reviewer's suggestions", async () => {
  const summary = "Add CSV export\n\nAccountants asked for it.";
  const verdict = { passed: true, notes: "", evidence: ["Ran it."], suggestions: ["Stream the rows.", " "] };
  const fixture = await createTaskFixture({
    worker: [[callBash("echo 1 > work"), callGate({ summary, report: "NEEDS APPROVAL: publish" })]],
    reviewer: [[callTool("submit_verdict", verdict)]],
  });
  expect(await fixture.runTask("--worktree")).toMatchObject({
    state: "DONE",
    changes: [{ subject: "Add CSV export", body: "Accountants asked for it." }],
    suggestions: ["Stream the rows."],
    cautions: expect.arrayContaining(["Needs your approval: publish"]),
    rounds: [{ report: `${summary}\n\nNEEDS APPROVAL: publish` }],
  });
  expect(fixture.getRequests("worker")).toHaveLength(2);
  expect(fixture.getPrompts("reviewer")[0]).toContain(summary);
  expect(fixture.testEnv.runShell("git log -1 --format=%B night-watch/t")).toBe(
    `${summary}\n\nNight-watch: t, round 1`,
  );
});
