import { join } from "node:path";
import { expect, test } from "vitest";
import { collectResult, getBinPath } from "../../harness/test-environment.ts";
import { getQualifiedJobId } from "../../src/jobs/discovery.ts";
import { buildSeqOutput, buildWaitForFileScript, createJobEnvironment } from "../jobs/support.ts";

async function createCliEnvironment() {
  const jobs = await createJobEnvironment();
  const run = (args: string[], cwd?: string) => jobs.testEnv.runBin("pi-jobs", args, { cwd });
  const listNames = async () => JSON.parse((await run(["--json"])).stdout).map(({ name }) => name);
  return { jobs, run, listNames };
}

test("--json lists the running jobs", async () => {
  const { jobs, run } = await createCliEnvironment();
  expect((await run(["--json"])).stdout).toBe("[]\n");
  const job = jobs.start("exec sleep 64", { name: "web" });
  expect(JSON.parse((await run(["--json"])).stdout)).toMatchObject([
    { id: getQualifiedJobId(job), name: "web", state: "running", exit_code: null, project: jobs.testEnv.repo },
  ]);
});

test("log -f prints the log until the job ends", async () => {
  const { jobs } = await createCliEnvironment();
  jobs.start(`echo first; ${buildWaitForFileScript("go")}; seq 20000; exit 3`);
  const child = jobs.testEnv.spawn(process.execPath, [getBinPath("pi-jobs"), "log", "-f", "j1"]);
  child.stdout.once("data", () => jobs.testEnv.writeFile("go", ""));
  expect(await collectResult(child)).toEqual({
    code: 0,
    stdout: `first\n${buildSeqOutput(20_000)}`,
    stderr: expect.stringContaining("exited with code 3"),
  });
});

test("stop accepts several IDs or a name with spaces, and stops nothing if one ID is unknown", async () => {
  const { jobs, run, listNames } = await createCliEnvironment();
  for (const name of ["a", "b", "dev server", "c"]) jobs.start("exec sleep 64", { name });
  expect(await run(["stop", "c", "j9"])).toMatchObject({ code: 1, stderr: expect.stringContaining('"j9"') });
  expect((await run(["stop", "j1", "b", "a"])).stdout).toMatch(/^.*"a" was stopped.*\n.*"b" was stopped.*\n$/);
  await run(["stop", "dev", "server"]);
  expect(await listNames()).toEqual(["c"]);
});

test("stop all stops the jobs of the current project only", async () => {
  const { jobs, run, listNames } = await createCliEnvironment();
  const { repo, root, home } = jobs.testEnv;
  jobs.start("exec sleep 64", { name: "this project" });
  jobs.start("exec sleep 64", { name: "other project", project: home, cwd: home });
  expect((await run(["stop", "all"], root)).stdout).toBe("No job of this project is running.\n");
  jobs.testEnv.writeFile("src/file", "");
  await run(["stop", "all"], join(repo, "src"));
  expect(await listNames()).toEqual(["other project"]);
});
