import { describe, expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { generateId } from "../../src/process/environment-markers.ts";
import { findRecordedGroups } from "../../src/process/groups.ts";
import { runCommand } from "../../src/process/run-command.ts";
import { buildShellCommand } from "../../src/process/shell.ts";
import { createTestEnvironment } from "../temp-environment.ts";
import { listCommandLines, macOsLikeTable, processTables } from "./support.ts";

async function runScript(testEnv, script, options = {}) {
  let output = "";
  const onStdout = (chunk) => {
    output += chunk;
  };
  const command = buildShellCommand({ path: "bash" }, script, testEnv.env);
  return { status: await runCommand(command, { cwd: testEnv.repo, graceMs: 200, onStdout, ...options }), output };
}

const buildIdleCommand = (name) => `"${process.execPath}" -e 'setTimeout(() => {}, 300_000)' ${name}`;

describe.each(Object.entries(processTables))("with the %s process table", (_, table) => {
  test("aborting kills processes that left the group, cleared their environment or ignore SIGTERM", async () => {
    const testEnv = await createTestEnvironment();
    const foundProcesses = [];
    const abortController = new AbortController();
    const script = `
      set -m; (${buildIdleCommand("left")} &); set +m
      (env -i TEST_ROOT="$TEST_ROOT" sleep 302 &)
      (NIGHTJAR_KEEP=1 ${buildIdleCommand("exempt")} &)
      trap '' TERM; sleep 304`;
    const running = runScript(testEnv, script, {
      signal: abortController.signal,
      table,
      onFound: (found) => foundProcesses.push(found),
    });
    await waitUntil(
      async () => (await listCommandLines(testEnv)).filter((line) => /^sleep|left$|exempt$/.test(line)).length === 4,
    );
    abortController.abort();
    const { status } = await running;
    const exempt = [expect.stringMatching(/exempt$/)];
    expect(status).toEqual({ kind: "stopped" });
    expect(foundProcesses.filter(({ spared }) => spared).map(({ command }) => command)).toEqual(exempt);
    expect(await listCommandLines(testEnv)).toEqual(exempt);
  });
});

test("kills a process with a hidden environment in a new group that was recorded while its parent ran", async () => {
  const testEnv = await createTestEnvironment();
  const marker = generateId();
  const script = "set -m; sleep 301 >/dev/null 2>&1 & until [ -e seen ]; do sleep 0.1; done";
  const running = runScript(testEnv, script, { marker, table: macOsLikeTable });
  const { pid } = await waitUntil(async () =>
    (await testEnv.listProcesses()).find(({ command }) => command === "sleep 301"),
  );
  await waitUntil(() => findRecordedGroups(marker, [{ group: pid, startedAt: 0 }]).has(pid));
  testEnv.writeFile("seen", "");
  await running;
  expect(await listCommandLines(testEnv)).toEqual([]);
});

test("collects all output although a descendant holds the pipe open", async () => {
  const result = await runScript(await createTestEnvironment(), "sleep 300 & seq 200000; echo end >&2; exit 3", {
    leaveChildren: true,
  });
  expect(result.status).toEqual({ kind: "exited", code: 3 });
  expect(result.output.endsWith("200000\nend\n")).toBe(true);
});

test("returns the status timedOut after timeoutMs", async () => {
  expect((await runScript(await createTestEnvironment(), "sleep 300", { timeoutMs: 50 })).status.kind).toBe("timedOut");
});

test("returns the status unstarted if cwd does not exist", async () => {
  expect((await runScript(await createTestEnvironment(), "true", { cwd: "/no/such/directory" })).status.kind).toBe(
    "unstarted",
  );
});
