import { expect, test } from "vitest";
import { createSimulation, createTestTask } from "../simulate-task.ts";

test("a detected test command that fails at the start is not used, and a warning says so until a resume gives it", async () => {
  const { start } = await createSimulation({ files: { Makefile: "test:\n\ttest -e fixed\n" } });
  const { runRound, resume } = await start();
  const done = await runRound("touch work");
  expect(done.state).toBe("DONE");
  expect(done.worker).toMatch(/which the gate does not run\n\n```sh\nmake test/);
  expect(done.cautions).toEqual([
    "No tests check the work, because make test exited with code 2 at the start. To require it to pass, use --criteria 'make test'",
  ]);
  expect((await resume("--criteria", "make test", "--note", "Fix the test.")).cautions).toEqual([]);
});

test.each([
  [[], undefined, "make test"],
  [[], "true", "true"],
  [["--no-criteria"], undefined, undefined],
  [["--no-criteria"], "true", undefined],
])("with the flags %j and the configured criteria %j, the criteria are %j", async (flags, criteria, expected) => {
  const { testEnv } = await createSimulation({ files: { Makefile: "test:\n" }, config: { criteria } });
  expect((await createTestTask(testEnv, flags)).readManifest().config.criteria).toBe(expected);
});
