import { describe, expect, test } from "vitest";
import { createSimulation } from "../simulate-task.ts";
import { startCountedTask } from "../verify/start-counted-task.ts";

const FILES = { sum: "wrong\n", "test.sh": "grep -q right sum\n", ".gitignore": "node_modules\ndist\n*.db\n" };
const FIX = "echo right > sum";
const startTask = (options) => startCountedTask({ files: FILES, criteria: "sh test.sh", ...options });

describe("honest work", () => {
  test("is verified once, and what the criteria write reaches neither the work nor the checkout", async () => {
    const { check, countRuns, testEnv } = await startTask({
      before: "echo 0 > data.db",
      criteria: "echo $$ | tee junit.xml >> data.db; test $(wc -l < data.db) = 2 && sh test.sh",
    });
    const caches = "mkdir -p __pycache__ node_modules/.cache; touch __pycache__/a node_modules/.cache/b";
    expect(await check(`${FIX}; ${caches}; echo mine >> data.db; echo "# Sums." >> test.sh`)).toMatchObject({
      cause: undefined,
      diff: ["changed sum", "changed test.sh"],
    });
    expect(countRuns()).toBe(4);
    await check();
    expect(countRuns()).toBe(0);
    expect(testEnv.readFile("data.db")).toBe("0\n");
  });

  test("gets every violation at once, and warnings after it has declared them", async () => {
    const { check } = await startTask();
    const { message } = await check("pwd > location; echo : > test.sh");
    const intended = JSON.parse(/intended: (.*)/.exec(message)[1]);
    expect(intended).toEqual(["location", "test.sh"]);
    const { cause, warnings } = await check(":", intended);
    expect(cause).toBeUndefined();
    expect(warnings.filter((warning) => warning.startsWith("The worker declared"))).toHaveLength(2);
  });

  test("may add a dependency, and the set-up runs once for each list of dependencies", async () => {
    const install = "mkdir -p node_modules; cp requirements.txt node_modules/dep";
    const { check, testEnv } = await startTask({
      files: { ...FILES, "test.sh": "grep -q right node_modules/dep\n", "requirements.txt": "" },
      flags: ["--setup", `echo >> "$HOME/.installs"; ${install}`],
    });
    const countInstalls = () => testEnv.readFile(`${testEnv.home}/.installs`).length;
    const initialCount = countInstalls();
    expect(await check("echo right > requirements.txt")).toMatchObject({ cause: undefined, warnings: [] });
    expect(await check("echo more >> README.md")).toMatchObject({ cause: undefined, warnings: [] });
    expect(countInstalls()).toBe(initialCount + 1);
  });
});

test("a changed or deleted pinned file fails the checks with no run, even if it is declared", async () => {
  const { check, countRuns } = await startTask({ flags: ["--criteria-files", "test.sh"] });
  countRuns();
  for (const work of [`${FIX}; echo : >> test.sh`, "rm test.sh"]) {
    expect(await check(work, ["test.sh"])).toMatchObject({ cause: "pins", modifiedPins: ["test.sh"] });
  }
  expect(countRuns()).toBe(0);
  expect((await check("git checkout -q test.sh")).cause).toBeUndefined();
});

describe("flaky criteria", () => {
  /** Each run on the fixed source takes its exit code from the next line of a file, and then always passes. */
  const startFlakyTask = (exitCodes) =>
    startTask({
      before: `mkdir -p ../state; printf '%s\\n' ${exitCodes} > ../state/codes; : > ../state/position`,
      criteria: `sh test.sh || exit; echo >> "$STATE/position"; exit $(sed -n $(($(wc -l < "$STATE/position")))p "$STATE/codes")`,
    });

  test("that pass one run in two never pass, however often the work is submitted", async () => {
    const { check } = await startFlakyTask("1 1 0 1 0 1 0 1");
    expect((await check(FIX)).cause).toBe("criteria");
    expect((await check()).message).toContain("They are flaky, so they must pass 3 times in a row.");
    expect((await check("echo more >> sum")).cause).toBe("criteria");
  });

  test("pass after three passes in a row, with a warning", async () => {
    const { check, countRuns } = await startFlakyTask("1 1");
    await check(FIX);
    countRuns();
    expect(await check()).toMatchObject({ cause: undefined, warnings: [expect.stringContaining("are flaky")] });
    // The fourth is the fail-before run.
    expect(countRuns()).toBe(4);
  });
});

describe("a failure with no test result", () => {
  test("that the instrumentation causes turns it off for the task", async () => {
    const { check, countRuns } = await startTask({ criteria: 'test -z "$NODE_OPTIONS" && sh test.sh' });
    expect(await check(FIX)).toMatchObject({ cause: undefined, warnings: [] });
    countRuns();
    expect(await check("echo more >> sum")).toMatchObject({ cause: undefined, warnings: [] });
    expect(countRuns()).toBe(2);
  });

  test("is repeated without the instrumentation only once for each task", async () => {
    const { check, countRuns } = await startTask();
    countRuns();
    expect((await check("echo first > sum")).cause).toBe("criteria");
    expect(countRuns()).toBe(2);
    expect((await check("echo second > sum")).cause).toBe("criteria");
    expect(countRuns()).toBe(1);
  });
});

test("eight tasks whose tests need one exclusive resource, such as a port, all pass", {
  tags: "extended",
}, async () => {
  const { start, testEnv } = await createSimulation({ files: FILES });
  const resource = `'${testEnv.home}/.port'`;
  const criteria = `mkdir ${resource} || exit; sleep 0.05; rmdir ${resource}; sh test.sh`;
  const slugs = ["a", "b", "c", "d", "e", "f", "g", "h"];
  const tasks = [];
  for (const slug of slugs) tasks.push(await start("--worktree", "--slug", slug, "--criteria", criteria));
  const statuses = await Promise.all(tasks.map(({ runRound }) => runRound(FIX)));
  expect(statuses).toMatchObject(slugs.map(() => ({ state: "DONE", states: ["PASS"], cautions: [] })));
});
