import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCollector } from "./run-collector.ts";

/** vitest, jest and mocha all accept these files. The last test spawns a nested runner and prints its output. */
const FILES = {
  "package.json": "{}",
  "test/math.test.cjs": `
    describe("math", () => {
      it("adds", () => {});
      it("divides", () => { throw new Error("division is wrong"); });
      it.skip("rounds", () => {});
    });
    it("spawns a runner", () => {
      const output = require("node:child_process").execSync("node --test-reporter=tap inner.cjs");
      process.stdout.write(output);
    });`,
  "test/broken.test.cjs": `require("./missing-module");`,
  "inner.cjs": `require("node:test")("inner", () => {});`,
};

function expectMathResults(result) {
  expect(result.statuses).toEqual({
    "test/math.test.cjs > math > adds": "passed",
    "test/math.test.cjs > math > divides": "failed",
    "test/math.test.cjs > math > rounds": "skipped",
    "test/math.test.cjs > spawns a runner": "passed",
  });
  expect(result.getTest("test/math.test.cjs > math > divides")).toMatchObject({
    file: "test/math.test.cjs",
    output: expect.stringContaining("division is wrong"),
  });
  expect(result.loadErrors).toEqual([
    { file: "test/broken.test.cjs", output: expect.stringContaining("missing-module") },
  ]);
  expect(result.exitCode).toBe(1);
}

test("vitest: reports each test once and preserves the configured reporters", async () => {
  const config = {
    cacheDir: "cache",
    test: { globals: true, reporters: ["tap", ["junit", { outputFile: "report.xml" }]] },
  };
  const files = { ...FILES, "vitest.config.mjs": `export default ${JSON.stringify(config)};` };
  const result = await runCollector("vitest run --configLoader=native", files);
  expectMathResults(result);
  expect(result.output).toContain("TAP version 13");
  expect(readFileSync(join(result.projectRoot, "report.xml"), "utf8")).toContain("division is wrong");
});

test("jest: reports each test once and preserves the default reporter and --outputFile", async () => {
  const config = { transform: {}, watchman: false, testMatch: ["**/*.test.cjs"] };
  const files = { ...FILES, "jest.config.json": JSON.stringify(config) };
  const result = await runCollector("jest --runInBand --json --outputFile=report.json", files);
  expectMathResults(result);
  expect(result.output).toContain("1 failed, 1 skipped, 2 passed");
  expect(JSON.parse(readFileSync(join(result.projectRoot, "report.json"), "utf8")).numTotalTests).toBe(4);
});

test("jest: reports tests if a package script replaces NODE_OPTIONS, and does not instrument them", async () => {
  const result = await runCollector("npm test", {
    "package.json": JSON.stringify({
      type: "module",
      scripts: { test: "NODE_OPTIONS=--experimental-vm-modules jest --runInBand" },
      jest: { transform: {}, watchman: false },
    }),
    "a.test.js": `import { execSync } from "node:child_process";
      it("is an ES module", () => {
        expect(String(execSync("command -v node; echo $NODE_OPTIONS"))).not.toContain("my reports");
      });`,
  });
  expect(result.statuses).toEqual({ "a.test.js > is an ES module": "passed" });
  expect(result.exitCode).toBe(0);
});

test("mocha: reports each test once and preserves the reporter, also in the process that a Node flag forks", async () => {
  const command = "mocha test/broken.test.cjs; mocha --no-warnings --timeout 0 --reporter tap test/math.test.cjs";
  const result = await runCollector(command, FILES);
  expectMathResults(result);
  expect(result.output).toContain("ok 1 spawns a runner");
});

test("mocha: reports a failed hook as no test, ignores an in-process nested run, and omits tests after an exit", async () => {
  const result = await runCollector("mocha hook.cjs; mocha exits.cjs", {
    "hook.cjs": `
      it("outer", (done) => {
        const Mocha = require("mocha");
        const inner = new Mocha({ reporter: function () {} });
        inner.suite.addTest(new Mocha.Test("inner", () => {}));
        inner.run(() => done());
      });
      describe("database", () => {
        before(() => { throw new Error("no connection"); });
        it("queries", () => {});
      });`,
    "exits.cjs": `it("never runs", () => {}); process.exit(0);`,
  });
  expect(result.statuses).toEqual({ "hook.cjs > outer": "passed" });
  expect(result.loadErrors).toEqual([{ file: "hook.cjs", output: "Error: no connection" }]);
  expect(result.exitCode).toBe(0);
});
