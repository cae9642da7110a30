// Benchmarks `merge` in a large repository, and the merge status in `list` with many tasks.

import { cpSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { callBash, gateCall, scriptAgents } from "../harness/task-replies.ts";
import { getBinPath, type TestEnvironment } from "../harness/test-environment.ts";
import { TaskDirectory } from "../src/night-watch/state/directory.ts";
import { computeMedian, formatMs, printRow, withTestEnvironment } from "./measure.ts";

const TASK_COUNT = 200;
const BRANCH_COUNT = 6;
const FILE_COUNT = 50_000;
const RUN_COUNT = 5;
const CLOCK_TICK_MS = 10;

interface Times {
  elapsedMs: number;
  cpuMs: number;
}

export async function benchMerge(): Promise<void> {
  const options = { script: scriptAgents({ worker: [[callBash("touch work"), gateCall]] }) };
  await withTestEnvironment(options, benchList);
  await withTestEnvironment(options, benchMergeQueue);
}

/** Runs one task to DONE, and replaces it with `taskCount` copies. Each has a branch that adds a file of its own. */
async function createDoneTasks(testEnv: TestEnvironment, taskCount: number): Promise<TaskDirectory[]> {
  const start = ["start", "--worktree", "--criteria", "test -e work", "--wait", "goal"];
  const { code, stdout, stderr } = await testEnv.runBin("night-watch", start);
  if (code !== 0) throw new Error(`The task did not end DONE:\n${stdout}${stderr}`);
  const link = join(testEnv.repo, ".pi/night-watch/goal");
  const original = new TaskDirectory(realpathSync(link).replace("/published/", "/projects/"));
  const manifest = original.readManifest();
  const slugs = Array.from({ length: taskCount }, (_, index) => `task-${index}`);
  const commits = slugs.map((slug) => formatCommit(`night-watch/${slug}`, "night-watch/goal", [`${slug}.txt`]));
  await importCommits(testEnv, commits);
  const tips = testEnv.runShell(`git rev-parse ${slugs.map((slug) => `night-watch/${slug}`).join(" ")}`).split("\n");
  const tasks = slugs.map((slug, index) => {
    const task = new TaskDirectory(join(dirname(original.path), slug));
    cpSync(original.path, task.path, { recursive: true, filter: (path) => !/\/(rounds|git)$/.test(path) });
    const published = { commit: tips[index] ?? "", tree: manifest.latest?.tree ?? "" };
    const worktree = manifest.worktree && { ...manifest.worktree, branch: `night-watch/${slug}`, published };
    task.writeManifest({ ...manifest, slug, worktree });
    return task;
  });
  rmSync(original.path, { recursive: true });
  return tasks;
}

/** Formats a commit for `git fast-import` that adds `paths` to the branch `parent`. */
function formatCommit(branch: string, parent: string, paths: string[]): string {
  const files = paths.map((path) => `M 100644 inline ${path}\ndata ${path.length}\n${path}\n`);
  const header = `commit refs/heads/${branch}\ncommitter bench <bench@example.invalid> 0 +0000\ndata 5\nFiles\n`;
  return `${header}from refs/heads/${parent}^0\n${files.join("")}`;
}

async function importCommits(testEnv: TestEnvironment, commits: string[]): Promise<void> {
  const { code, stderr } = await testEnv.run("git", ["fast-import", "--quiet"], { input: commits.join("") });
  if (code !== 0) throw new Error(`git fast-import failed: ${stderr}`);
}

/** The CPU time is that of the process `pid` and of the descendants for which it has waited. */
function readTimes(pid: number): Times {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ") ?? [];
  const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  return { elapsedMs: performance.now(), cpuMs: ticks * CLOCK_TICK_MS };
}

function subtractTimes(end: Times, start: Times): Times {
  return { elapsedMs: end.elapsedMs - start.elapsedMs, cpuMs: end.cpuMs - start.cpuMs };
}

function formatMedianTimes(samples: Times[]): string {
  const formatMedian = (key: keyof Times): string => formatMs(computeMedian(samples.map((times) => times[key])));
  return `${formatMedian("elapsedMs")}, CPU ${formatMedian("cpuMs")}`;
}

async function benchList(testEnv: TestEnvironment): Promise<void> {
  const tasks = await createDoneTasks(testEnv, TASK_COUNT);
  const manifests = tasks.map((task) => task.readManifest());
  const measureList = async (expectedStatus: string): Promise<Times> => {
    const start = readTimes(process.pid);
    const { stdout } = await testEnv.runBin("night-watch", ["list"]);
    const times = subtractTimes(readTimes(process.pid), start);
    const rowCount = stdout.split("\n").filter((row) => row.includes(` ${expectedStatus} `)).length;
    if (rowCount !== TASK_COUNT) throw new Error(`Expected ${TASK_COUNT} rows with "${expectedStatus}":\n${stdout}`);
    return times;
  };
  const writeManifests = (hasBranch: boolean): void => {
    for (const [index, manifest] of manifests.entries()) {
      const json = JSON.stringify({ ...manifest, worktree: hasBranch ? manifest.worktree : undefined }, null, 2);
      testEnv.writeFile(tasks[index]?.getFilePath("manifest.json") ?? "", json);
    }
  };
  const samples: Record<"baseline" | "uncached" | "cached", Times[]> = { baseline: [], uncached: [], cached: [] };
  for (let run = 0; run < RUN_COUNT; run++) {
    writeManifests(false);
    samples.baseline.push(await measureList("-"));
    writeManifests(true);
    testEnv.runShell(`echo ${run} > moved && git add moved && git commit -qm moved`);
    samples.uncached.push(await measureList("behind"));
    samples.cached.push(await measureList("behind"));
  }
  const baseline = `without branches: ${formatMedianTimes(samples.baseline)}`;
  printRow(`list, ${TASK_COUNT} branches`, formatMedianTimes(samples.cached), baseline);
  printRow(
    `list, ${TASK_COUNT} branches, first run after main has moved`,
    formatMedianTimes(samples.uncached),
    baseline,
  );
}

async function benchMergeQueue(testEnv: TestEnvironment): Promise<void> {
  await createDoneTasks(testEnv, BRANCH_COUNT);
  const paths = Array.from({ length: FILE_COUNT }, (_, index) => `src/${index % 1000}/${index}.txt`);
  await importCommits(testEnv, [formatCommit("main", "main", paths)]);
  testEnv.runShell("git reset -q --hard");

  const child = testEnv.spawn(process.execPath, [getBinPath("night-watch"), "merge", "--all"]);
  const pid = child.pid ?? 0;
  const lines: string[] = [];
  const durations: Times[] = [];
  let start = readTimes(pid);
  for await (const line of createInterface(child.stdout)) {
    lines.push(line);
    if (!line.startsWith("Merged task-")) continue;
    const end = readTimes(pid);
    durations.push(subtractTimes(end, start));
    start = end;
  }
  if (durations.length !== BRANCH_COUNT) throw new Error(`Expected ${BRANCH_COUNT} merges:\n${lines.join("\n")}`);
  printRow("merge, 50,000 files: the first branch, with the copy", formatMedianTimes(durations.slice(0, 1)), "");
  printRow("merge, 50,000 files: each further branch", formatMedianTimes(durations.slice(1)), "limit: 2000 ms");
}
