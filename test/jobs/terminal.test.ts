import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getBinPath } from "../../harness/test-environment.ts";
import { buildJobResult } from "../../src/jobs/format.ts";
import { readLogTail } from "../../src/jobs/output.ts";
import { writeTerminalInput } from "../../src/jobs/terminal.ts";
import { signalIfAlive } from "../../src/process/identity.ts";
import { createJobEnvironment } from "./support.ts";

/**
 * Starts a `tty` job that prompts for a password and then runs `remainingScript`. Kills the supervisor at the prompt.
 */
async function startPasswordPromptJob(remainingScript: string) {
  const jobs = await createJobEnvironment();
  const promptScript = `[ -t 0 ] && read -rsp 'Password: ' word; echo "\${#word} letters"`;
  const job = jobs.start(`${promptScript}; ${remainingScript}`, { tty: true, wakeOn: "Password: $" });
  await jobs.waitForWake("Password");
  signalIfAlive(await jobs.waitForProcess("nightjar-keeper"), "SIGKILL");
  return { jobs, job };
}

test("a terminal survives the death of the supervisor", async () => {
  const { jobs, job } = await startPasswordPromptJob(`read -r name; echo "hi $name"; read -r`);
  writeTerminalInput(job, "hunter2\r");
  await jobs.waitForLogText(job, "7 letters");
  writeTerminalInput(job, "axx\x7f\x7fda\r");
  await jobs.waitForLogText(job, "hi ada");
  expect(readLogTail(job, 2)).toBe("ada\nhi ada");
});

test("input that the terminal does not echo is not stored", async () => {
  const { jobs, job } = await startPasswordPromptJob("true");
  writeTerminalInput(job, "hunter2\r");
  expect(jobs.readLog(await jobs.waitForEnd(job))).toContain("7 letters");
  const paths = readdirSync(jobs.sessionDirectory, { recursive: true }).map((name) =>
    join(jobs.sessionDirectory, String(name)),
  );
  const files = paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile() && !/status$/.test(path));
  expect(files.filter((path) => readFileSync(path, "utf8").includes("hunter2"))).toEqual([]);
});

test("the last line of terminal output is logged", async () => {
  const { jobs, job } = await startPasswordPromptJob("seq 5000; exit 3");
  writeTerminalInput(job, "\r");
  expect([buildJobResult(await jobs.waitForEnd(job)).exit_code, readLogTail(job, 1)]).toEqual([3, "5000"]);
});

test("rejects input to a job that has ended", async () => {
  const { start, waitForEnd } = await createJobEnvironment();
  const job = await waitForEnd(start("true", { tty: true }));
  expect(() => writeTerminalInput(job, "late")).toThrow("has ended");
});

test("reports a missing @lydell/node-pty and how to fix it", async () => {
  const { testEnv } = await createJobEnvironment();
  cpSync(getBinPath("job-terminal"), join(testEnv.repo, "alone.cjs"));
  testEnv.runShell("mkfifo keys");
  expect(await testEnv.run(process.execPath, ["alone.cjs", "keys", "true"])).toMatchObject({
    code: 127,
    stdout: expect.stringMatching(/^tty requires the package @lydell\/node-pty.*Start the job without tty/),
  });
});
