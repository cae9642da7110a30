// Measures what the copies of a project cost, by the number of its ignored files.

import { mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { callBash, gateCall, type ScriptStep, scriptAgents } from "../harness/task-replies.ts";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { ObjectStore } from "../src/night-watch/git/object-store.ts";
import { VerificationCopy } from "../src/night-watch/isolation/verification-copy.ts";
import { TaskDirectory } from "../src/night-watch/state/directory.ts";
import { ignoreErrors } from "../src/util/errors.ts";
import {
  formatMb,
  formatMs,
  measureElapsedMs,
  measureInterleaved,
  printRow,
  readMemoryMb,
  withTestEnvironment,
} from "./measure.ts";

/** Unlike installed packages, every file of a build directory is searched for the checkout's path. */
const PROJECTS = [
  { ignoredDirectory: "node_modules", fileCount: 25_000 },
  { ignoredDirectory: "build", fileCount: 25_000 },
  { ignoredDirectory: "node_modules", fileCount: 250_000 },
];
const FILES_PER_DIRECTORY = 10;
const DIRECTORIES_PER_PACKAGE = 10;
const FILE_CONTENT = "export const value = 1;\n".repeat(333);
const RESET_RUN_COUNT = 3;
const MEMORY_SAMPLE_INTERVAL_MS = 20;
const SLUG = "goal";
/** The baseline run is one `grep`, so its time is not subtracted. */
const START_ARGUMENTS = ["start", "--criteria", "grep -q fixed source.txt", SLUG];

export async function benchIsolation(): Promise<void> {
  for (const { ignoredDirectory, fileCount } of PROJECTS) {
    console.log(`${fileCount.toLocaleString("en-US")} ignored files in ${ignoredDirectory}`);
    await benchProject(ignoredDirectory, fileCount);
  }
}

async function benchProject(ignoredDirectory: string, fileCount: number): Promise<void> {
  // The worker waits for its first reply while the copies are measured.
  const firstRequest = Promise.withResolvers<void>();
  const measured = Promise.withResolvers<void>();
  const fixSource: ScriptStep = async () => {
    firstRequest.resolve();
    await measured.promise;
    return callBash("echo fixed > source.txt");
  };
  const script = scriptAgents({ worker: [[fixSource, gateCall]] });
  const files = { ".gitignore": `${ignoredDirectory}\n`, "source.txt": "broken\n" };
  await withTestEnvironment({ script, files }, async (testEnv) => {
    writeIgnoredFiles(join(testEnv.repo, ignoredDirectory), fileCount);
    await benchStart(testEnv, firstRequest.promise);
    const link = join(testEnv.repo, ".pi/night-watch", SLUG);
    const task = new TaskDirectory(realpathSync(link).replace("/published/", "/projects/"));
    await benchReset(testEnv, task);
    measured.resolve();
    printRow("Supervisor's peak resident memory", formatMb(await measurePeakMemoryMb(testEnv)), "limit: 200 MB");
    printRow("Disk kept after DONE", formatMb(measureKeptMb(testEnv)), "limit: 15 MB");
  });
}

function writeIgnoredFiles(root: string, fileCount: number): void {
  for (let directoryIndex = 0; directoryIndex < fileCount / FILES_PER_DIRECTORY; directoryIndex++) {
    const packageIndex = Math.floor(directoryIndex / DIRECTORIES_PER_PACKAGE);
    const directory = join(root, `package-${packageIndex}/directory-${directoryIndex}`);
    mkdirSync(directory, { recursive: true });
    for (let index = 0; index < FILES_PER_DIRECTORY; index++) writeFileSync(`${directory}/${index}.js`, FILE_CONTENT);
  }
}

async function benchStart(testEnv: TestEnvironment, firstRequest: Promise<void>): Promise<void> {
  // `sync` keeps the writeback of one step out of the next. The copy stays, because ext4 is slow to reuse freed inodes.
  testEnv.runShell("sync -f .");
  const copyMs = await measureElapsedMs(() => testEnv.runShell('cp -a . "$TEST_ROOT/floor"'));
  testEnv.runShell("sync -f .");
  const startMs = await measureElapsedMs(async () => {
    const { code, stdout, stderr } = await testEnv.runBin("night-watch", START_ARGUMENTS);
    const output = stdout + stderr;
    if (code !== 0) throw new Error(`night-watch start exited with code ${code}:\n${output}`);
    if (!output.includes("Copying the project")) throw new Error(`night-watch start showed no progress:\n${output}`);
    await firstRequest;
  });
  const comparison = `cp -a: ${formatMs(copyMs)}; limit: ${formatMs(3 * copyMs + 2000)}`;
  printRow("start to the first request", formatMs(startMs), comparison);
}

async function benchReset(testEnv: TestEnvironment, task: TaskDirectory): Promise<void> {
  const manifest = task.readManifest();
  if (!manifest.baseline) throw new Error(`The task in ${task.path} has no baseline.`);
  const { snapshot } = manifest.baseline;
  const copy = new VerificationCopy(new ObjectStore(task), manifest);
  const [resetMs = Number.NaN, duMs = Number.NaN] = await measureInterleaved(RESET_RUN_COUNT, [
    () => {
      testEnv.runShell("echo output > run.log && echo changed > source.txt", copy.root);
      return measureElapsedMs(() => copy.reset(snapshot));
    },
    () => measureElapsedMs(() => testEnv.runShell("du -s .", copy.root)),
  ]);
  const comparison = `du: ${formatMs(duMs)}; limit: ${formatMs(3 * duMs)}`;
  printRow("One reset of the verification copy", formatMs(resetMs), comparison);
}

/** Waits until the task is DONE, and returns the supervisor's peak memory shortly before its exit. */
async function measurePeakMemoryMb(testEnv: TestEnvironment): Promise<number> {
  const supervisor = (await testEnv.listProcesses()).find(({ command }) => command.startsWith("night-watch"));
  if (!supervisor) throw new Error("The task has no running supervisor.");
  let peakMb = 0;
  using _sampler = setInterval(() => {
    peakMb = ignoreErrors(() => readMemoryMb(supervisor.pid, "VmHWM")) || peakMb;
  }, MEMORY_SAMPLE_INTERVAL_MS);
  const { code, stdout, stderr } = await testEnv.runBin("night-watch", ["wait"]);
  if (code !== 0) throw new Error(`The task did not end DONE:\n${stdout}${stderr}`);
  return peakMb;
}

/** Returns the size of the package's state, plus that of any copy that is left beside the checkout. */
function measureKeptMb(testEnv: TestEnvironment): number {
  const copies = readdirSync(testEnv.root).filter((name) => name.includes("night-watch"));
  const directories = [join(testEnv.agentDir, "night-watch"), ...copies.map((name) => join(testEnv.root, name))];
  const sizesKb = directories.map((directory) => Number.parseInt(testEnv.runShell("du -sk .", directory), 10));
  return sizesKb.reduce((sum, sizeKb) => sum + sizeKb, 0) / 1024;
}
