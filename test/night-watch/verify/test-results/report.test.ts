import { expect, test } from "vitest";
import { buildTestReport } from "../../../../src/night-watch/verify/test-results/report.ts";

test("paths in a failure's output are relative to the project root", () => {
  const output = "at /copy/test/a.js:1\nat file:///copy/b.mjs:2\nat /copy-2/c.js:3";
  const { tests } = buildTestReport([{ type: "test", status: "failed", titles: ["a"], output }], "/copy");
  expect(tests[0].output).toBe("at ./test/a.js:1\nat ./b.mjs:2\nat /copy-2/c.js:3");
});
