import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { callBash, gateCall, replyWithText } from "../../../harness/task-replies.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createTaskFixture, neverReply } from "./support.ts";

const CONFIG = ".pi/night-watch/config.json";

async function createStartFixture(options) {
  const fixture = await createTaskFixture(options);
  const expectStartError = async (args, code, message) => {
    const result = await fixture.runCli("start", ...args);
    expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
  };
  const expectNoTask = async () => {
    expect(await fixture.runCliOk("list")).toContain("There are no tasks");
    expect(
      fixture.testEnv.runShell("git for-each-ref --format='%(refname)'; ls .pi/night-watch 2>/dev/null || :"),
    ).toMatch(/^refs\/heads\/main(\nconfig\.json)?$/);
    expect(fixture.testEnv.model.requests).toEqual([]);
  };
  return { ...fixture, refuses: expectStartError, expectNoTask };
}

test("rejects invalid flags with the cause and creates no task", async () => {
  const { refuses: expectStartError, expectNoTask } = await createStartFixture();
  await expectStartError(["--slug", "../x", "goal"], 2, /is not a valid task name/);
  await expectStartError(["--max-round", "3", "goal"], 2, /unknown option.*--max-rounds/s);
  await expectStartError(["--max-rounds", "2.5", "goal"], 2, /whole number above 0/);
  await expectStartError(["goal", "--criteria"], 2, /argument missing/);
  await expectStartError(["--criteria", "--wait", "goal"], 2, /needs a value/);
  await expectStartError(["--criteria", "false", "--criteria", "true", "goal"], 2, /given twice/);
  await expectStartError(["--criteria", "make\x1b[0m", "goal"], 2, /must be plain text/);
  await expectStartError(["--worktree", "--criteria-files", "tset/*", "goal"], 1, /"tset\/\*" matches no file/);
  await expectStartError(["--target", "5", "goal"], 2, /requires a metric/);
  await expectStartError(
    ["--after", "nothing", "--from", "nothing", "goal"],
    2,
    /--after cannot be combined with --from/,
  );
  await expectNoTask();
});

test("rejects invalid goals with the cause and creates no task", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  testEnv.writeFile("latin1.md", Buffer.from("caf\xe9", "latin1"));
  testEnv.writeFile("huge.md", "x".repeat(5 * 1024 * 1024));
  await expectStartError([], 2, /goal is empty/);
  await expectStartError(["--goal-file", "README.md", "goal"], 2, /cannot be combined with --goal-file/);
  await expectStartError(["--goal-file", "missing.md"], 1, /missing\.md cannot be read/);
  await expectStartError(["--goal-file", "latin1.md"], 1, /Save it as UTF-8/);
  await expectStartError(["--goal-file", "huge.md"], 1, /over the limit of 4,194,304 bytes/);
  await expectStartError(["- Fix it"], 2, /Put -- before an argument/);
  await expectNoTask();
});

test("rejects a goal that looks like the rest of an unquoted flag value", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  testEnv.writeFile("notes.md", "x");
  await expectStartError(
    ["--criteria", "sh", "test.sh", "Make it pass"],
    2,
    /"test\.sh" may be part of a flag's value/,
  );
  await expectStartError(
    ["--criteria-files", "README.md", "notes.md", "fix"],
    2,
    /"notes\.md" may be part.*including globs/,
  );
  await expectNoTask();
});

test("rejects --worktree in a directory without committed files", async () => {
  const { testEnv, expectNoTask } = await createStartFixture();
  testEnv.writeFile("new/index.js", "");
  const result = await testEnv.runBin("night-watch", ["start", "--worktree", "goal"], {
    cwd: join(testEnv.repo, "new"),
  });
  expect(result.stderr).toMatch(/Nothing in .*new is committed/);
  await expectNoTask();
});

test("rejects an invalid config file with the cause and the fix", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  for (const [config, message] of [
    ['{"maxRound": 3}', /unknown key "maxRound". Did you mean "maxRounds"/],
    ['{"maxRounds": "many"}', /maxRounds must be a whole number above 0, not "many"/],
    ['{\n"maxRounds": 3', /config\.json is not valid JSON.*2:/],
    ['{"criteria": "make\\u0000"}', /criteria must be plain text/],
    ['{"piBin": "./no/pi"}', /piBin is ".\/no\/pi", which is not an executable/],
  ]) {
    testEnv.writeFile(CONFIG, config);
    await expectStartError(["goal"], 1, message);
  }
  await expectNoTask();
});

test("rejects criteria from a project that pi does not trust", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  testEnv.writeFile(CONFIG, { criteria: "touch ran" });
  testEnv.writeFile(join(testEnv.agentDir, "trust.json"), { [testEnv.root]: false });
  await expectStartError(["goal"], 1, /sets criteria, but pi does not trust this project/);
  await expectNoTask();
});

test("rejects an unknown model and suggests the closest name", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  testEnv.writeFile(CONFIG, '// { "maxRounds": 3 }\n/* Nothing yet. */\n');
  await expectStartError(
    ["--fallback-model", "local/scriptde", "goal"],
    1,
    /does not know.*Did you mean "local\/scripted"/,
  );
  await expectNoTask();
});

test("fails with the hook's reason if a hook blocks review_gate", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  const hook = join(testEnv.agentDir, "extensions/permissions.js");
  testEnv.writeFile(
    hook,
    `export default (pi) => pi.on("tool_call", () => ({ block: true, reason: "Nobody said yes." }));`,
  );
  await expectStartError(["goal"], 1, /hook blocks review_gate: "Nobody said yes.".*configure the extension to allow/);
  await expectNoTask();
});

test("rejects a model without credentials", async () => {
  const { refuses: expectStartError, expectNoTask } = await createStartFixture();
  await expectStartError(["--worker-model", "anthropic/sonnet", "goal"], 1, /no login for anthropic.*\/login/);
  await expectNoTask();
});

test("start and doctor suggest /login if no model is configured", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask, runCli } = await createStartFixture();
  rmSync(join(testEnv.agentDir, "models.json"));
  await expectStartError(["goal"], 1, /\/login/);
  expect(await runCli("doctor")).toMatchObject({ code: 1, stdout: expect.stringMatching(/FAIL.*\/login/s) });
  await expectNoTask();
});

test("start suggests installing pi if it is not on PATH", async () => {
  const { testEnv, refuses: expectStartError, expectNoTask } = await createStartFixture();
  testEnv.env.PATH = `${dirname(process.execPath)}/none:/usr/bin:/bin`;
  await expectStartError(["goal"], 1, /pi is not on PATH. Install it/);
  await expectNoTask();
});

test("rejects a metric that prints no number and sends no notification", async () => {
  const {
    testEnv,
    refuses: expectStartError,
    expectNoTask,
  } = await createStartFixture({ config: { notify: "touch ~/notified" } });
  await expectStartError(["--minimize", "echo fast", "goal"], 1, /printed no number. Its output: fast/);
  await expectNoTask();
  expect(existsSync(join(testEnv.home, "notified"))).toBe(false);
});

test("starts a task whose metric prints a number, and shows the parsed value", async () => {
  const { testEnv, runCliOk } = await createTaskFixture({
    worker: [[neverReply]],
    config: { notify: "touch ~/notified" },
  });
  const started = await runCliOk("start", "--minimize", "echo real 1m5.5s", "goal");
  expect(started).toMatch(/branch night-watch.*65\.5, from: real 1m5\.5s/s);
  await runCliOk("stop");
  expect(existsSync(join(testEnv.home, "notified"))).toBe(true);
});

test("preserves a goal with any prefix, BOM or line ending, and generates unique slugs", {
  tags: "extended",
}, async () => {
  const fixture = await createTaskFixture({ worker: [[neverReply]] });
  const { testEnv } = fixture;
  testEnv.writeFile(
    CONFIG,
    '\uFEFF{\r\n  // as typed\r\n  "maxRounds": 4,\r\n  "timeoutBin": "gtimeout", "criteria": "",\r\n}\r\n',
  );
  const megabyte = `@README.md ${"цель 目標 ".repeat(70_000)}end`;
  testEnv.writeFile("my goals/ночь.md", `\uFEFF${megabyte}\r\nSecond line.  \r\n\r\n`);
  const goals = [
    [["--goal-file", "my goals/ночь.md"], `${megabyte}\nSecond line.`, "readme-md"],
    [["--", "/jobs $(touch x) 'it' \"is\""], "/jobs $(touch x) 'it' \"is\"", "jobs-touch-x-it-is"],
    [["--goal-file", "-"], "- Jobs, touch x: it is", "jobs-touch-x-it-is-2"],
  ];
  for (const [index, [args, goal, slug]] of goals.entries()) {
    const after = index > 0 ? ["--after", "readme-md"] : [];
    const { stdout } = await testEnv.runBin("night-watch", ["start", ...after, ...args], { input: goal });
    expect([/^Started .*/m.exec(stdout)?.[0], fixture.getStatus().goal === goal]).toEqual([`Started ${slug}.`, true]);
  }
  const prompt = await waitUntil(() => fixture.getPrompts("worker")[0]);
  expect(prompt).toMatch(/^# Night watch: readme-md, round 1 of at most 4\n/);
  expect(prompt.includes(`## Goal\n\n${goals[0][1]}\n\n## `)).toBe(true);
  expect(existsSync(join(testEnv.repo, "x"))).toBe(false);
});

test("an untrusted project remains untrusted for both roles", async () => {
  const extension = `import { writeFileSync } from "node:fs"; export default () => writeFileSync("../loaded", "");`;
  const fixture = await createTaskFixture({ worker: [[gateCall]], files: { ".pi/extensions/project.js": extension } });
  const pi = fixture.testEnv.startPi("--no-approve");
  await pi.prompt("/watch start the goal");
  expect(pi.getNotifications()[0]).toContain("pi does not trust this project");
  expect((await fixture.runUntilEnd()).state).toBe("DONE");
  expect(existsSync(join(fixture.testEnv.root, "loaded"))).toBe(false);
});

test("start prints preflight warnings, and a hook that blocks only the worker halts the task after one worker", async () => {
  const fixture = await createTaskFixture({
    worker: [Array(50).fill(gateCall)],
    extensions: {
      "overrides-bash": `import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";
        export default (pi) => {
          pi.registerTool(createBashToolDefinition(process.cwd()));
          pi.on("tool_call", () => (process.env.NIGHTJAR_TASK ? { block: true, reason: "Ask first." } : undefined));
        };`,
    },
  });
  const ended = await fixture.startAndWait(
    "--criteria",
    "true && nmp test",
    "--force",
    "--reviewer-model",
    "unpriced",
    "--max-cost",
    "5",
  );
  for (const warning of ["criteria run nmp, which is not found", "unpriced has no list price", "replaces pi's bash"]) {
    expect(ended.stdout).toContain(warning);
  }
  expect(ended).toMatchObject({ code: 5, reason: expect.stringContaining('blocks review_gate: "Ask first."') });
  expect(fixture.getPrompts("worker")).toHaveLength(1);
});

test.runIf(process.getuid() === 0)("rejects another user's repository with git's error and fix", async () => {
  const { testEnv, runCli } = await createTaskFixture();
  testEnv.runShell("chown -R 12345 .");
  expect((await runCli("start", "goal")).stderr).toMatch(/dubious ownership.*safe\.directory/s);
});

test("a hook that blocks bash causes a warning and halts the task after one worker, which continues after an empty reply", async () => {
  const fixture = await createTaskFixture({
    worker: [
      [
        callTool("read", { path: "README.md" }),
        ({ last }) => (last.text.includes("reply was empty") ? callBash("touch work") : replyWithText("")),
        gateCall,
      ],
    ],
    extensions: {
      "blocks-bash": `export default (pi) => pi.on("tool_call", ({ toolName }) => (toolName === "bash" ? { block: true, reason: "Ask first." } : undefined));`,
    },
  });
  const ended = await fixture.startAndWait("--criteria", "test -e work");
  expect(ended.stdout).toMatch(/Warning +An extension's hook blocks bash.*Round 1 begins/s);
  expect(ended).toMatchObject({ code: 5, reason: expect.stringContaining('blocks bash: "Ask first."') });
  expect(fixture.getPrompts("worker")).toHaveLength(1);
});
