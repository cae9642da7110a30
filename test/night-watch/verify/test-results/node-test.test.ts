import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCollector } from "./run-collector.ts";

const IMPORTS = `const { describe, test } = require("node:test"); const assert = require("node:assert");`;
const PASSING_TEST = `${IMPORTS} test("passes", () => {});`;

test("reports tests with their suite path, and reports files that fail to load or exit early as no tests", async () => {
  const result = await runCollector("node --test", {
    "test/math.test.js": `${IMPORTS}
      describe("math", () => {
        test("adds", () => {});
        test("divides", () => assert.fail("division is wrong"));
        test("skipped", { skip: true }, () => {});
        test("todo", { todo: true }, () => assert.fail());
      });
      test("parent", (t) => t.test("child", () => {}));
      test("reads " + __dirname + "/data.txt", () => {});`,
    "test/broken.test.js": `require("./missing-module");`,
    "test/exits.test.js": `${IMPORTS} process.exit(0); test("never runs", () => {});`,
  });
  expect(result.statuses).toEqual({
    "test/math.test.js > math > adds": "passed",
    "test/math.test.js > math > divides": "failed",
    "test/math.test.js > math > skipped": "skipped",
    "test/math.test.js > math > todo": "skipped",
    "test/math.test.js > parent": "passed",
    "test/math.test.js > parent > child": "passed",
    "test/math.test.js > reads ./test/data.txt": "passed",
  });
  expect(result.getTest("test/math.test.js > math > divides")).toMatchObject({
    file: "test/math.test.js",
    output: expect.stringContaining("division is wrong"),
  });
  expect(result.loadErrors).toEqual([
    { file: "test/broken.test.js", output: expect.stringContaining("missing-module") },
  ]);
  expect(result.exitCode).toBe(1);
});

test("preserves a command's own reporters, and does not report their TAP output again", async () => {
  const command = `node --test --test-reporter=tap a.test.js &&
    node --test --test-reporter=junit --test-reporter-destination=report.xml b.test.js`;
  const result = await runCollector(command, { "a.test.js": PASSING_TEST, "b.test.js": PASSING_TEST });
  expect(result.statuses).toEqual({ "a.test.js > passes": "passed", "b.test.js > passes": "passed" });
  expect(result.output).toContain("ok 1 - passes");
  expect(readFileSync(join(result.projectRoot, "report.xml"), "utf8")).toContain('<testcase name="passes"');
  expect(result.exitCode).toBe(0);
});

test("reports a file run directly, a run without isolation, and a call of run()", async () => {
  const result = await runCollector("node a.js && node --test --test-isolation=none b.js && node run.js", {
    "a.js": PASSING_TEST,
    "b.js": PASSING_TEST,
    "c.js": PASSING_TEST,
    "run.js": `require("node:test").run({ files: ["c.js"] }).resume();`,
  });
  expect(result.statuses).toEqual({ "a.js > passes": "passed", "b.js > passes": "passed", "c.js > passes": "passed" });
});

test("gives tests the original environment, and ignores the runners that they spawn", async () => {
  const files = {
    "outer.test.js": `${IMPORTS}
      test("outer", () => {
        const { NODE_OPTIONS, GOFLAGS, PYTEST_ADDOPTS, PYTHONPATH } = process.env;
        assert.deepEqual([NODE_OPTIONS, GOFLAGS, PYTEST_ADDOPTS, PYTHONPATH], ["--no-deprecation", undefined, undefined, undefined]);
        assert(process.noDeprecation);
        const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
        const output = require("node:child_process").execSync("node --test --test-reporter=tap inner.js", { env });
        console.log(String(output));
      });`,
    "inner.js": PASSING_TEST,
  };
  const command = "node --test outer.test.js && node outer.test.js";
  const result = await runCollector(command, files, { NODE_OPTIONS: "--no-deprecation" });
  expect(result.output).toContain("ok 1 - passes");
  expect(result.statuses).toEqual({ "outer.test.js > outer": "passed" });
  expect(result.exitCode).toBe(0);
});

test("reports tests if the command replaces NODE_OPTIONS, or inherits a variable that marks nested runs", async () => {
  const env = { CARGO_MANIFEST_DIR: "/project" };
  const result = await runCollector("NODE_OPTIONS=--no-warnings node a.js", { "a.js": PASSING_TEST }, env);
  expect(result.statuses).toEqual({ "a.js > passes": "passed" });
});

test("reports the tests of each npm workspace under its own path", async () => {
  const createManifest = (name) => JSON.stringify({ name, scripts: { test: "node --test" } });
  const result = await runCollector("npm test --workspaces", {
    "package.json": JSON.stringify({ workspaces: ["a", "b"] }),
    "a/package.json": createManifest("a"),
    "a/index.test.js": PASSING_TEST,
    "b/package.json": createManifest("b"),
    "b/index.test.js": PASSING_TEST,
  });
  expect(result.statuses).toEqual({ "a/index.test.js > passes": "passed", "b/index.test.js > passes": "passed" });
});
