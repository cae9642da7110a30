import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../harness/test-environment.ts";
import { createTestEnvironment } from "../temp-environment.ts";

test("the demo shows a job, a watch, a violation, a rejection, a question, the evidence, the report and the merge", {
  tags: "extended",
}, async () => {
  const testEnv = await createTestEnvironment();
  const env = { ...testEnv.env, TMPDIR: testEnv.root };
  const { code, stdout, stderr } = await testEnv.run(process.execPath, [join(PACKAGE_ROOT, "demo/main.ts")], { env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).not.toContain("Warning");
  const expectedSequence = [
    "The model is scripted",
    "The test run exited with code 1",
    "deployed.txt is there",
    "Round 1: FAIL[^\\n]*The gate found a violation[^\\n]*package.json",
    "review rejected",
    "Question +median",
    "resume --wait --note",
    "review passed",
    "fix-median: DONE",
    "Evidence +2 tests fail without the change and pass with it; 2 still pass",
    "## What changed",
    "\\+[^\\n]*throw new RangeError",
    "\\+  const sorted = values.toSorted",
    "Merged fix-median: main is at \\w+. The criteria pass",
    "pass 4\\n[^\\n]*fail 0",
  ];
  expect(stdout).toMatch(new RegExp(expectedSequence.join(".*"), "s"));
});
