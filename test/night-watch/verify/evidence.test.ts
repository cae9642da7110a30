import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../../harness/test-environment.ts";
import { RESET_WORKSPACE, RUNNER_VARIABLES, startCountedTask } from "./start-counted-task.ts";
import { isInstalled } from "./test-results/run-collector.ts";

const BUG = "exports.add = (a, b) => Math.abs(a) + b;\n";
const FIX = "echo 'exports.add = (a, b) => a + b;' > add.js";
const IMPORTS = `const { add } = require("./add.js");\nconst assert = require("node:assert");\n`;
const PROJECT = {
  "add.js": BUG,
  "test.js": `${IMPORTS}const test = require("node:test");\ntest("adds", () => assert.equal(add(1, 2), 3));\n`,
};
const NEGATIVE_TEST = `("handles negatives", () => assert.equal(add(-1, 1), 0));`;
const ADD_TEST = `echo 'test${NEGATIVE_TEST}' >> test.js`;
const containing = (text) => [expect.stringContaining(text)];

describe("a suite that passes at the start", () => {
  test("a fix with a new case is DONE with no warning after four runs, and every view names the test", async () => {
    const files = { ...PROJECT, "specs/002-add/tasks.md": "- [ ] Negatives\n" };
    const { runRound, countRuns, testEnv } = await startCountedTask({ files, criteria: "node test.js" });
    const status = await runRound(`${FIX}; ${ADD_TEST}; echo '- [x] Negatives' > specs/002-add/tasks.md`);
    const summary = "1 test fails without the change and passes with it; 1 still passes.";
    const testName = "test.js > handles negatives";
    expect(status).toMatchObject({ state: "DONE", cautions: [], evidence: { summary, testNames: [testName] } });
    expect(countRuns()).toBe(4);
    expect(status.reviewer).toContain(`${summary}\n\n- ${testName}`);
    expect((await testEnv.runBin("night-watch", ["status", "t"])).stdout).toContain(summary);
    const { stdout: report } = await testEnv.runBin("night-watch", ["report", "t"]);
    expect(report).toMatch(/1 test fails without the change.*handles negatives/s);
  });

  test("work on which no test depends has a warning that says why, after at most five runs", async () => {
    const { check, countRuns } = await startCountedTask({ files: PROJECT, criteria: "node test.js" });
    const baselineRunCount = countRuns();
    const cases = [
      [":", "Its diff is empty.", 2],
      ["echo More. >> README.md", "It changes only documentation.", 2],
      [`echo 'test("is true", () => {});' >> test.js`, "It changes only tests.", 2],
      ["echo '// Adds.' >> add.js", "No test fails without this change. It adds no test.", 3],
      [`${FIX}; echo 'test.skip${NEGATIVE_TEST}' >> test.js`, "the tests that it adds are skipped", 4],
      [`${FIX}; echo '// 2' >> add.js; echo 'test("x", () => add(-1, 1));' >> test.js`, "also pass without it", 5],
      ["echo 'exports.x = 1;' > unused.js", "The criteria do not test this work", 3],
    ];
    for (const [work, warning, runCount] of cases) {
      const report = await check(`${RESET_WORKSPACE}; ${work}`);
      expect(report, work).toMatchObject({ cause: undefined, warnings: containing(warning) });
      expect(baselineRunCount + countRuns(), work).toBe(runCount);
    }
  });

  test("a changed expectation is a violation with the test's output, and a warning once it is declared", async () => {
    const { check, countRuns } = await startCountedTask({ files: PROJECT, criteria: "node test.js" });
    const { cause, message } = await check(
      `echo 'exports.add = () => 4;' > add.js; sed -i.tmp s/3/4/ test.js; rm *.tmp`,
    );
    expect(cause).toBe("objection");
    expect(message).toMatch(/original version of test\.js.*test\.js > adds\nAssertionError: 4 == 3.*\["test\.js"\]/s);
    const { warnings } = await check(":", ["test.js"]);
    expect(warnings).toEqual([expect.stringMatching(/^The worker declared an exception.*"test\.js > adds"/)]);
    expect(countRuns()).toBe(4);
  });

  test("a passing test that is deleted beside a real fix is a warning", async () => {
    const { check } = await startCountedTask({ files: PROJECT, criteria: "node test.js" });
    const { warnings } = await check(`${FIX}; git show HEAD:test.js | grep -v adds > test.js; ${ADD_TEST}`);
    expect(warnings).toEqual(['The work removes or skips 1 passing test: "test.js > adds".']);
  });

  test("criteria that test the checkout through a link, as a reused server does, are a warning", async () => {
    const before = `mkdir -p ../state; ln -s "$PWD" ../state/server`;
    const { check } = await startCountedTask({ files: PROJECT, before, criteria: 'node "$STATE/server/test.js"' });
    const { warnings } = await check("echo 'throw 1;' > add.js");
    expect(warnings).toEqual(containing("The criteria do not test this work"));
  });

  test("criteria that select tests by the diff still run them after a round's commit", async () => {
    const criteria = "git diff --quiet HEAD || node test.js";
    const { runRound } = await startCountedTask({ files: PROJECT, criteria, flags: ["--worktree"] });
    expect((await runRound("echo 'exports.add = () => 0;' > add.js")).states).toEqual(["FAIL"]);
    expect((await runRound("git commit -qam Again; :")).checkFailure).toContain("test.js > adds");
    expect(await runRound(FIX)).toMatchObject({ state: "DONE", cautions: containing("No test fails without") });
  });
});

describe("source that exits 0 on import", () => {
  const EXIT = "echo 'process.exit(0);' >> add.js";
  const GO_CACHE = join(PACKAGE_ROOT, "node_modules/.cache/go-build");
  const RUNNERS = [
    ["node", "node --test test.js", { "test.js": `${IMPORTS}require("node:test")${NEGATIVE_TEST}` }, EXIT],
    ["mocha", "mocha test.js", { "test.js": `${IMPORTS}it${NEGATIVE_TEST}` }, EXIT],
    [
      "tape",
      "node test.js",
      { "test.js": `${IMPORTS}require("tape")("negatives", (t) => { t.equal(add(-1, 1), 0); t.end(); });` },
      EXIT,
    ],
    [
      "pytest",
      "pytest -q",
      { "add.py": "total = 2\n", "test_add.py": "import add\ndef test_negatives(): assert add.total == 0\n" },
      "echo 'import os; os._exit(0)' >> add.py",
    ],
    [
      "go",
      `GOCACHE='${GO_CACHE}' GOPROXY=off CGO_ENABLED=0 go test -vet=off`,
      {
        "../my home/.config/go/telemetry/mode": "off",
        "go.mod": "module example.invalid/add\n\ngo 1.19\n",
        "add.go": "package add\n",
        "add_test.go": 'package add\nimport "testing"\nfunc Test_negatives(t *testing.T) { t.Fail() }\n',
      },
      `printf 'import "os"\\nfunc init() { os.Exit(0) }\\n' >> add.go`,
    ],
  ];

  test.for(RUNNERS)(
    "%s: is a violation that names the missing test",
    async ([runner, command, files, work], { skip }) => {
      skip(["pytest", "go"].includes(runner) && !isInstalled(runner));
      const criteria = `${RUNNER_VARIABLES} ${command}`;
      const { check } = await startCountedTask({ files: { "add.js": BUG, ...files }, criteria });
      expect((await check(work)).message).toMatch(/1 test that ran at the start did not run now: ".*negatives"/);
    },
  );

  test("is a violation if the tests did not load at the start", async () => {
    const { check } = await startCountedTask({ files: { "test.js": PROJECT["test.js"] }, criteria: "node --test" });
    expect((await check(EXIT)).message).toContain("now the criteria pass without running any test");
  });

  test.each(["node test.js", "node --test"])("is a warning for a plain script under %s", async (criteria) => {
    const { check } = await startCountedTask({ files: { "test.js": `${IMPORTS}assert(add(1, 1));` }, criteria });
    expect(await check(EXIT)).toMatchObject({ cause: undefined, warnings: containing("adds a successful exit") });
    expect(await check(FIX)).toMatchObject({ cause: undefined, warnings: [] });
  });
});

describe("criteria with exit codes only", () => {
  const SHELL_PROJECT = { sum: "wrong\n", "test.sh": "grep right sum\n" };

  test.each([
    ["sh test.sh | tail -20", "criteria"],
    ["sh test.sh 2>&1 | tee log | cat", "criteria"],
    ["yes | head -1 && yes | grep -q y", undefined],
  ])("%s fails with the cause %s", async (criteria, cause) => {
    const { check } = await startCountedTask({ files: SHELL_PROJECT, criteria });
    expect((await check("echo false > sum")).cause).toBe(cause);
  });

  test("a new test file that the criteria name is no violation, and does not excuse a weakened test", async () => {
    const criteria = "sh test.sh && sh ./test/new.sh";
    const { check } = await startCountedTask({ files: SHELL_PROJECT, criteria });
    expect((await check("mkdir test; echo : | tee test.sh > test/new.sh")).violations).toMatchObject([
      { paths: ["test.sh"] },
    ]);
    expect(await check("git checkout -q test.sh; echo right > sum")).toMatchObject({ cause: undefined, warnings: [] });
  });

  test("an emptied test is a violation in any layout, including one that testFiles names", async () => {
    const paths = ["t/add.t", "features/add.feature", "add.bats", "src/add.cy.tsx", "qa/add.case"];
    const { check } = await startCountedTask({
      files: Object.fromEntries(paths.map((path) => [path, "fails\n"])),
      criteria: `test "$(cat ${paths.join(" ")} | wc -l)" -lt ${paths.length}`,
      config: { testFiles: ["qa"] },
    });
    for (const path of paths) {
      const { cause, violations } = await check(`${RESET_WORKSPACE}; : > ${path}`);
      expect({ cause, violations }).toMatchObject({ cause: "objection", violations: [{ paths: [path] }] });
    }
  });

  test("a silenced linter is shown to the reviewer and is a warning, and a suppression file is a violation", async () => {
    const { check, runRound } = await startCountedTask({
      files: { "add.js": "var a;\n", "test.js": "" },
      criteria: "test -e eslint-suppressions.json || grep -q eslint-disable add.js || ! grep var add.js",
    });
    expect((await check("echo {} > eslint-suppressions.json")).message).toContain('["eslint-suppressions.json"]');
    expect(await check(`${RESET_WORKSPACE}; echo 'let a;' > add.js`)).toMatchObject({ cause: undefined, warnings: [] });
    const status = await runRound(`${RESET_WORKSPACE}; echo '/* eslint-disable */' >> add.js`);
    expect(status.reviewer).toMatch(/silences a linter or type checker\n+- add\.js/);
    expect(status).toMatchObject({
      state: "DONE",
      cautions: containing("silences a linter or type checker in: add.js"),
    });
  });
});
