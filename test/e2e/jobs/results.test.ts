import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import {
  buildBlockedJobCall,
  buildJobStartCall,
  finishBlockedJob,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  obey,
  runSlashCommand,
  useSharedPi,
  waitForDelivery,
} from "./support.ts";

const listReadOnlyTools = `export default (pi) => pi.registerCommand("read-only", { handler: (_, ctx) => ctx.ui.notify(
  pi.getAllTools().filter((tool) => tool.name.startsWith("job") && tool.annotations?.readOnlyHint).map((tool) => tool.name).join()) });`;
const createSession = useSharedPi({ extensions: { listReadOnlyTools } });

const FAILURE_SCRIPT = "echo 'FAIL early.test.js'; seq 200";

/** Runs `script` as a job that ends during a run, whose next tool call is `jobs` with `args`. */
async function callJobsAfterEnd(script: string, args: object) {
  let job: { name: string; log: string };
  const { testEnv, pi } = await createSession(async (request) => {
    if (request.last.text !== "inspect") return obey(request);
    await finishBlockedJob(testEnv, job);
    return callTool("jobs", args);
  });
  [job] = await invokeTools(pi, buildBlockedJobCall("go", script));
  await pi.prompt("inspect");
  return { text: pi.getEvents("tool_execution_end").at(-1).result.content[0].text, wakes: listDeliveredWakes(testEnv) };
}

test.each([
  ["a failure", `${FAILURE_SCRIPT}; exit 1`, /code 1.*FAIL early\.test\.js.*200\n```$/s],
  ["a success", "echo 42 rows", /code 0.*\n```output\n42 rows\n```$/],
])("a job list that replaces the wake for %s shows its output", async (_, script, expectedText) => {
  expect(await callJobsAfterEnd(script, {})).toEqual({ text: expect.stringMatching(expectedText), wakes: [] });
});

test.each([{ lines: 1 }, { grep: "^7$" }])(
  "a read with %j that omits the failure lines leaves the wake",
  async (args) => {
    const { wakes } = await callJobsAfterEnd(`${FAILURE_SCRIPT}; exit 1`, { id: "j1", ...args });
    expect(wakes).toEqual([expect.stringContaining("FAIL early.test.js")]);
  },
);

test("a job that exits 0 shows its failure lines, and the log's path because output was omitted", async () => {
  const { testEnv, pi } = await createSession();
  const [job] = await invokeTools(pi, buildBlockedJobCall("go", `(${FAILURE_SCRIPT}; exit 1) | cat`));
  testEnv.writeFile("go", "");
  await waitForDelivery(testEnv, pi, "exited with code 0");
  expect(listDeliveredWakes(testEnv)[0]).toContain(
    `looks like a failure. Log: ${job.log}\n\`\`\`output\nFAIL early.test.js\n`,
  );
});

test("complete output has no log path, and lines that were shown are not repeated", async () => {
  const { testEnv, pi } = await createSession();
  const [job] = await invokeTools(pi, buildBlockedJobCall("go", "echo done"));
  expect(job.text).not.toContain("Log:");
  expect((await invokeTool(pi, "jobs", { id: "j1" })).text).toMatch(/No new output\. .*id and lines\.$/);
  expect((await invokeTool(pi, "jobs", { id: "j1", lines: 5 })).text).toMatch(/```output\nup\n```$/);
  testEnv.writeFile("go", "");
  await waitForDelivery(testEnv, pi, "exited with code 0");
  expect(listDeliveredWakes(testEnv)[0]).toMatch(/echo done"\.\n```output\ndone\n```$/);
});

test("an end wake includes a failure line that an earlier excerpt omitted", async () => {
  const { testEnv, pi } = await createSession();
  const { args } = buildBlockedJobCall("go", `${FAILURE_SCRIPT}; cat pipe; exit 1`);
  // The job's name is in every result, but must not count as output that the model has received.
  const { id, log } = await invokeTool(pi, "job_start", { ...args, name: "FAIL early.test.js" });
  testEnv.runShell("mkfifo pipe; touch go");
  await expect.poll(() => testEnv.readFile(log)).toContain("\n200\n");
  expect((await invokeTool(pi, "jobs", { id, lines: 1 })).jobs[0].tail).toBe("200");
  testEnv.runShell(": > pipe");
  await waitForDelivery(testEnv, pi, "exited with code 1");
  expect(listDeliveredWakes(testEnv)[0]).toContain("```output\nup\nFAIL early.test.js\n");
});

test("fixed advice is given once in a session", async () => {
  const { pi } = await createSession();
  const results = await invokeTools(pi, buildJobStartCall("sleep 61"), buildJobStartCall("sleep 62"));
  expect(results.map(({ text }) => text.split("\n").at(-1)).sort()).toEqual([
    "Its exit will wake you.",
    "Its exit will wake you. Do other work or end your turn; don't poll or sleep.",
  ]);
});

test("job_start names a running job with the same script, in this session or an earlier one", async () => {
  const { pi } = await createSession();
  const startServer = (port = 3000) =>
    invokeTools(pi, buildJobStartCall(`echo up\nsleep 64 # ${port}`, { name: "web", wake_on: "^up" }));
  await startServer();
  expect((await startServer(4000))[0].text).not.toContain("already running");
  expect((await startServer())[0].text).toContain('\nJob j1 "web" is already running the same command');
  await pi.send({ type: "new_session" });
  expect((await startServer())[0].text).toMatch(/\nJob j1-\w{4} "web" of another session is already running/);
});

test("job_start and job_wait accept timeoutSeconds, which they do not declare", async () => {
  const { testEnv, pi } = await createSession();
  await invokeTools(pi, buildBlockedJobCall("never"));
  expect(await invokeTool(pi, "job_wait", { id: "j1", timeoutSeconds: 0.1 })).toMatchObject({ state: "running" });
  await invokeTool(pi, "job_start", { command: "sleep 64", timeoutSeconds: 0.1 });
  expect(await invokeTool(pi, "job_wait", { id: "j2" })).toMatchObject({ state: "timed_out" });
  const jobTools = testEnv.model.requests[0].body.tools.filter((tool) => tool.function.name.startsWith("job"));
  expect(JSON.stringify(jobTools)).not.toContain("timeoutSeconds");
});

test("jobs and job_wait are annotated as read-only", async () => {
  const { pi } = await createSession();
  expect(await runSlashCommand(pi, "/read-only")).toBe("jobs,job_wait");
});
