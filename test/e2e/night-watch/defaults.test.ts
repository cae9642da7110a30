import { expect, test } from "vitest";
import { createTaskFixture, neverReply } from "./support.ts";

const files = { "package.json": '{"scripts":{"test":"true"}}' };

test("start refuses a mistyped criteria command and leaves no task", async () => {
  const { testEnv, runCli, runCliOk } = await createTaskFixture({ files });
  for (const [criteria, expected] of [
    ["true && nmp test", "nmp is not on PATH."],
    ["npm run tset", 'Missing script: "tset"'],
  ]) {
    const { code, stdout, stderr } = await runCli("start", "--worktree", "--criteria", criteria, "The goal.");
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toContain(expected);
  }
  expect(await runCliOk("list")).toContain("There are no tasks.");
  expect(testEnv.runShell("git branch --list 'night-watch/*'")).toBe("");
  expect(testEnv.model.requests).toEqual([]);
});

test("start without flags uses the test script, and only an agent is told how to write a goal and not to wait", async () => {
  const { testEnv, runCliOk } = await createTaskFixture({ files, worker: [[neverReply]] });
  expect(await runCliOk("--help")).not.toContain("self-contained");
  testEnv.env.PI_SESSION_ID = "01234567-89ab-cdef-0123-456789abcdef";
  expect(await runCliOk("--help")).toMatch(/self-contained goal.*wakes this session\. Do not use --wait/s);
  expect(await runCliOk("start", "The goal.")).toMatch(
    /Workspace .*Criteria +npm test \(detected\).*Limits .*Baseline +the criteria pass\n.*Started the-goal\.\nThe end of the task will wake this session, so do not wait/s,
  );
});
