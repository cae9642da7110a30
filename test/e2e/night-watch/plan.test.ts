import { expect, test } from "vitest";
import { callBash, callGate, passReview, rejectReview } from "../../../harness/task-replies.ts";
import { createTaskFixture } from "./support.ts";

test("an accepted item of a plan can be merged alone when the next item is rejected", async () => {
  const fixture = await createTaskFixture({
    files: { "plan.md": "# Two files\n\n- [ ] Add a\n- [ ] Add b\n" },
    worker: [
      [callBash("touch a"), callGate({}), callGate({ items: [1] })],
      [callBash("touch b"), callGate({ items: [2] })],
    ],
    reviewer: [[passReview()], [rejectReview("b is empty.")]],
    config: { maxItemRounds: 1 },
  });
  const halted = await fixture.runUntilEnd("start", "--wait", "--plan", "plan.md");
  expect(halted).toMatchObject({ slug: "two-files", code: 3, states: ["PASS", "FAIL"] });
  expect(halted.stdout).toMatch(
    /plan.md: 2 open items.*1\. Add a \(accepted in round 1, \w{7}, \$0.004\).*b is empty/s,
  );
  // The pass ends the round, so no request has its result.
  expect(fixture.getToolResults().filter((text) => /^(Passed|Rejected)/.test(text))).toEqual([
    expect.stringContaining("items must have the numbers"),
    expect.stringContaining("b is empty."),
  ]);
  expect(
    fixture.testEnv.runShell("git merge -q night-watch/two-files; git log -1 --format=%s; ls; tail -2 plan.md"),
  ).toBe("Add a\nREADME.md\na\nplan.md\n- [x] Add a\n- [ ] Add b");
});
