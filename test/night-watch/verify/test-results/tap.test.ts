import { expect, test } from "vitest";
import { createProject, isInstalled, parseOutput, runCollector } from "./run-collector.ts";

test("tape: reports tests and not assertions, over several runs, without the results of a nested runner", async () => {
  const result = await runCollector("tape math.js; node other.js; node exits.js", {
    "math.js": `const test = require("tape");
      test("adds", (t) => { t.equal(1, 1); t.equal(2, 2); t.end(); });
      test("divides", (t) => { t.equal(1, 2, "division is wrong"); t.pass(); t.end(); });
      test("rounds", { skip: true }, (t) => t.end());`,
    "other.js": `require("tape")("spawns a runner", (t) => {
        t.ok(require("node:child_process").execSync("node inner.js"));
        t.end();
      });`,
    "inner.js": `require("node:test")("inner", () => {});`,
    "exits.js": `require("tape")("never runs", (t) => t.end()); process.exit(0);`,
  });
  expect(result.statuses).toEqual({
    adds: "passed",
    divides: "failed",
    rounds: "skipped",
    "spawns a runner": "passed",
  });
  expect(result.getTest("divides").output).toContain("division is wrong");
});

test.skipIf(!isInstalled("prove"))(
  "prove -v: reports tests with their file, and a file that fails to compile",
  async () => {
    const result = await runCollector("prove -v", {
      "t/broken.t": "use Test::More tests => 1; use Missing::Module;",
      "t/math.t": `use Test::More;
      ok(1, "adds");
      is(1, 2, "divides");
      SKIP: { skip("slow", 1); }
      subtest "rounds" => sub { ok(1, "up"); done_testing; };
      done_testing;`,
      "t/other.t": 'use Test::More tests => 1; ok(1, "adds");',
    });
    expect(result.statuses).toEqual({
      "t/math.t > adds": "passed",
      "t/math.t > divides": "failed",
      "t/math.t > (unnamed)": "skipped",
      "t/math.t > rounds": "passed",
      "t/other.t > adds": "passed",
    });
    expect(result.loadErrors.map(({ file }) => file)).toEqual(["t/broken.t"]);
  },
);

test("ava --tap: reports a file's uncaught exception as a load error", async () => {
  const output = `TAP version 13
not ok 1 - Error [ERR_MODULE_NOT_FOUND]: Cannot find module
  ---
    name: Error
    message: Cannot find module
  ...
not ok 2 - test/broken.js exited with a non-zero exit code: 1
ok 3 - math › adds
#   a logged message
ok 4 - math › rounds # SKIP

1..4
# tests 2
`;
  const result = await parseOutput(output, { "test/broken.js": "" });
  expect(result.statuses).toEqual({ "math › adds": "passed", "math › rounds": "skipped" });
  expect(result.loadErrors).toEqual([
    { output: expect.stringContaining("Cannot find") },
    { file: "test/broken.js", output: expect.stringContaining("non-zero exit code") },
  ]);
});

test("node-tap: reports subtests, and neither files nor assertions", async () => {
  const result = await parseOutput(`TAP version 14
1..3
# Subtest: test/math.js
    # Subtest: divides
        not ok 1 - should be equal
        1..1
    not ok 1 - divides # time=3.1ms
    ok 2 - rounds # SKIP
    1..2
not ok 1 - test/math.js # time=512ms

# Subtest: test/exits.js
    1..0 # no tests found
ok 2 - test/exits.js # SKIP no tests found

# Subtest: test/broken.js
    1..0 # no tests found
not ok 3 - test/broken.js # time=480ms
`);
  expect(result.statuses).toEqual({ "test/math.js > divides": "failed", "test/math.js > rounds": "skipped" });
  expect(result.getTest("test/math.js > divides").output).toContain("should be equal");
  expect(result.loadErrors.map(({ file }) => file)).toEqual(["test/broken.js"]);
});

test("pnpm -r: separates the interleaved output of packages", async () => {
  const result = await parseOutput(`packages/a test$ tape test.js
packages/b test$ tape test.js
packages/a test: TAP version 13
packages/b test: TAP version 13
packages/a test: # adds
packages/b test: # adds
packages/b test: not ok 1 should be equal
packages/a test: ok 1 should be equal
packages/a test: 1..1
packages/b test: 1..1
`);
  expect(result.statuses).toEqual({ "packages/a > adds": "passed", "packages/b > adds": "failed" });
});

test("ignores lines that resemble test points outside a TAP stream", async () => {
  expect((await parseOutput("ok 1 file copied\nok 200 GET /\n")).tests).toEqual([]);
});

test("limits a failure message to 2,000 characters", async () => {
  const result = await parseOutput(`1..1\nnot ok 1 - adds\n${"# a long explanation\n".repeat(500)}`);
  expect(result.getTest("adds").output).toHaveLength(2000);
});

test("discards a stream that exceeds the memory limit, and parses the next one", async () => {
  const { collector } = createProject();
  collector.write(Buffer.from("TAP version 13\nok 1 - discarded\n"));
  const comment = Buffer.from(`# ${"x".repeat(60_000)}\n`);
  for (let index = 0; index < 300; index++) collector.write(comment);
  collector.write(Buffer.from("1..1\nTAP version 13\nok 1 - adds\n1..1\n"));
  expect((await collector.finish()).tests).toEqual([{ name: "adds", status: "passed" }]);
});

test("output of more than 1,000,000 lines yields no results rather than partial ones", async () => {
  const { collector } = createProject();
  collector.write(Buffer.from(`1..1\nok 1 - first\n${"\n".repeat(1_000_000)}`));
  collector.write(Buffer.from("1..1\nok 1 - second\n"));
  expect((await collector.finish()).tests).toEqual([]);
});
