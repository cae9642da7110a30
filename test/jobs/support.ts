import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { ForegroundProcess } from "../../src/jobs/foreground.ts";
import { getJobFilePath, isUnreported, type Job, readJob } from "../../src/jobs/job.ts";
import { startJob, startJobs } from "../../src/jobs/start.ts";
import { signalIfAlive } from "../../src/process/identity.ts";
import { openSessionDirectory } from "../../src/session/directory.ts";
import { listPendingWakeIds, readWake } from "../../src/wake/mailbox.ts";
import { createTestEnvironment } from "../temp-environment.ts";

const SETTINGS = { maxRunning: 50, maxLogMb: 1, killGraceSec: 1, keepDays: 1, backgroundAfterSec: 0 };

/** Scripts that test edge cases of the wrapper, with the exit code and output that pi's bash tool returns for each. */
export const EDGE_CASE_SCRIPTS = [
  {
    description: "opens its streams by name",
    command: "echo a > /dev/stderr; echo b > /dev/stdout; cat; echo c >&2",
    code: 0,
    output: "a\nb\nc\n",
  },
  { description: "signals its own group", command: "trap 'echo bye; exit 4' TERM; kill 0", code: 4, output: "bye\n" },
  { description: "kills its own group", command: "kill -9 -- -$$", code: 137, output: "" },
  { description: "interrupts itself", command: "kill -INT $$", code: 130, output: "" },
  { description: "is 200 KB long", command: `# ${"long ".repeat(40_000)}\necho whole`, code: 0, output: "whole\n" },
];

export function buildWaitForFileScript(name: string) {
  return `until [ -e ${name} ]; do sleep 0.05; done`;
}

/** Returns the output of `seq count`. */
export function buildSeqOutput(count: number) {
  return Array.from({ length: count }, (_, n) => `${n + 1}\n`).join("");
}

/** Kills the restarter first, so that it cannot restart the supervisor. */
export async function killSupervisorAndRestarter(jobs) {
  for (const name of ["nightjar-restarter", "nightjar-keeper"])
    signalIfAlive(await jobs.waitForProcess(name), "SIGKILL");
}

/** Creates a session directory in which real jobs and a real supervisor run without pi. */
export async function createJobEnvironment(settings = {}) {
  const testEnv = await createTestEnvironment();
  const sessionDirectory = join(testEnv.home, ".pi/wake/session");
  openSessionDirectory(sessionDirectory, null);
  // The supervisor inherits this process's environment. The test's cleanup finds it by this variable.
  vi.stubEnv("TEST_ROOT", testEnv.root);
  onTestFinished(() => void vi.unstubAllEnvs());
  const launch = { cwd: testEnv.repo, project: testEnv.repo, shell: { path: "/bin/bash" }, env: testEnv.env };
  const listWakes = () =>
    listPendingWakeIds(sessionDirectory)
      .flatMap((id) => readWake(sessionDirectory, id) ?? [])
      .sort((a, b) => a.at - b.at);
  const readLog = (job: Job) => readFileSync(getJobFilePath(job, "log"), "utf8");
  const adopt = (command: string, runningCommand) =>
    startJob(sessionDirectory, { ...launch, command }, { ...SETTINGS, ...settings }, runningCommand);
  return {
    adopt,
    testEnv,
    sessionDirectory,
    listWakes,
    readLog,
    start: (command: string, options = {}) =>
      startJob(sessionDirectory, { ...launch, command, ...options }, { ...SETTINGS, ...settings }),
    startBatch: (requests: { command: string; cwd?: string }[]) =>
      startJobs(
        sessionDirectory,
        requests.map((request) => ({ ...launch, ...request })),
        { ...SETTINGS, ...settings },
      ),
    /** Starts a bash call, and converts it to a job after it prints `text`. */
    async startAndMoveToBackground(command: string, text: string, env = testEnv.env) {
      let [output, job] = ["", undefined];
      const onData = (chunk) => {
        output += chunk;
      };
      const call = new ForegroundProcess({ shellPath: "/bin/bash", command, cwd: testEnv.repo, env, onData });
      await waitUntil(() => output.includes(text));
      await call.moveToBackground((runningCommand) => {
        job = adopt(command, runningCommand);
      });
      return job as Job;
    },
    waitForLogText: (job: Job, text: string) => waitUntil(() => readLog(job).includes(text)),
    waitForEnd: (job: Job) => waitUntil(() => !isUnreported(job) && readJob(job)),
    waitForWake: (text: string) => waitUntil(() => listWakes().find(({ content }) => content.includes(text))),
    waitForProcess: (text: string) =>
      waitUntil(async () => (await testEnv.listProcesses()).find((p) => p.command.includes(text))),
  };
}
