import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { callBash, gateCall } from "../../../harness/task-replies.ts";
import { PACKAGE_ROOT } from "../../../harness/test-environment.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { TaskDirectory } from "../../../src/night-watch/state/directory.ts";
import { ensureTaskSupervisor } from "../../../src/night-watch/supervisor/ensure-supervisor.ts";
import { STEP_NAMES } from "./crash-at-each-step.cjs";
import { createTaskFixture } from "./support.ts";

const crashPlans = fc.record({
  crashesAfter: fc.array(fc.boolean(), { minLength: 40, maxLength: 40 }),
  callers: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 7, maxLength: 7 }),
});

async function runTaskWithCrashes({ crashesAfter, callers: callerCounts }) {
  const piCounts = [];
  const work = async () => {
    piCounts.push((await fixture.listCommands()).filter((command) => command === "pi").length);
    return callBash("echo more | tee -a work > ignored; echo changed > README.md; rm -f obsolete");
  };
  const fixture = await createTaskFixture({
    files: { obsolete: "old\n", "src/index": "source\n" },
    worker: [[work, gateCall]],
    config: { maxRounds: 100, stagnantRounds: 100 },
  });
  const { testEnv } = fixture;
  mkdirSync(join(testEnv.root, "crashes"));
  const preload = {
    NODE_OPTIONS: `--require "${import.meta.dirname}/crash-at-each-step.cjs"`,
    CRASH_DIRECTORY: testEnv.root,
    CRASH_AFTER: JSON.stringify(crashesAfter),
  };
  Object.assign(testEnv.env, preload);
  testEnv.runShell("echo ignored > .git/info/exclude");
  testEnv.writeFile("draft", "mine\n");
  const userRefs = testEnv.runShell("git for-each-ref");
  await fixture.startTask("--criteria", "test -s work");

  const task = new TaskDirectory((await fixture.getStatus()).folder);
  let calls = 0;
  await waitUntil(async () => {
    const manifest = task.readManifest();
    const isSupervised =
      task.getSupervisor() || (await fixture.listCommands()).some((command) => /keeper|supervisor/.test(command));
    const launch = { ...manifest.launch, env: { ...testEnv.env, ...manifest.launch.env } };
    for (let remaining = isSupervised ? 0 : callerCounts[calls++ % callerCounts.length]; remaining > 0; remaining--) {
      ensureTaskSupervisor(task, { ...manifest, launch });
    }
    await new Promise((resolve) => setTimeout(resolve, 50));
    return manifest.state.told;
  }, 200_000);

  const crashes = readdirSync(join(testEnv.root, "crashes"));
  const history = testEnv.readFile("../history").trim().split("\n").map(JSON.parse);
  const final = task.readManifest();
  expect(final.state.outcome).toBe("DONE");
  expect(crashes).toEqual(
    expect.arrayContaining([
      "tryAcquireLock ",
      "runWorker pi",
      "runReview pi",
      "createProjectCopy copy",
      "createProjectCopy cp",
      "VerificationCopy template.json",
      "storeWork git update-ref",
      "storeWork ignored",
      "replaceFiles manifest applying",
      "replaceFiles delete",
      "replaceFiles README.md",
      "replaceFiles work",
      "supervisor manifest applied",
      "removeCopies sh",
      "beginRound manifest RUNNING",
      "supervisor manifest told=true",
    ]),
  );
  expect(new Set(piCounts)).toEqual(new Set([1]));
  for (const { rounds } of history) {
    for (const round of rounds.filter(({ endedAt }) => endedAt)) expect(final.rounds[round.n - 1]).toEqual(round);
  }
  const crashesInRound = crashes.filter((step) => /^(beginRound|completeRound|runWorker|Gate|runReview)/.test(step));
  expect(final.rounds.length - 1).toBeLessThanOrEqual(crashesInRound.length);
  await expect.poll(fixture.listCommands).toEqual([]);
  expect(readdirSync(testEnv.root).filter((name) => name.includes("night-watch"))).toEqual([]);
  expect(fixture.getStatus().applied).toBe(true);
  expect(final.state.warnings).toEqual([]);
  expect(readFileSync(join(task.ignoredFilesDirectory, "ignored"), "utf8")).toBe("more\n");
  expect(testEnv.runShell("git for-each-ref")).toBe(userRefs);
  const listChanges = () => testEnv.runShell("git status --porcelain --branch -uall").split("\n").slice(1);
  expect(listChanges()).toEqual([" M README.md", " D obsolete", "?? draft", "?? work"]);
  expect(readdirSync(join(testEnv.repo, ".pi/night-watch")).sort()).toEqual([".gitignore", "t"]);
  await fixture.runCliOk("undo");
  expect(listChanges()).toEqual(["?? draft"]);
}

test(
  "killing the supervisor at each step, with concurrent restarts, causes no duplicate worker, changed outcome or deadlock",
  { tags: "extended" },
  async () => {
    const numRuns = Number(process.env.CRASH_RUNS ?? 1);
    await fc.assert(fc.asyncProperty(crashPlans, runTaskWithCrashes), { seed: 20270102, numRuns, endOnFailure: true });
  },
  0,
);

test("every step name in the crash injector is declared in the supervisor's bundle", () => {
  const bundle = readFileSync(join(PACKAGE_ROOT, "dist/lib/task-supervisor.cjs"), "utf8");
  const isDeclared = (name) => new RegExp(`function\\s+${name}\\(|\\b${name}\\s*=\\s*class\\b`).test(bundle);
  expect(STEP_NAMES.filter((name) => !isDeclared(name))).toEqual([]);
});
