import { describe, expect, test } from "vitest";
import { generateId } from "../../src/process/environment-markers.ts";
import { listTreeProcesses } from "../../src/process/tree.ts";
import { runCheck } from "../../src/until/check.ts";
import { createTempDirectory } from "../temp-environment.ts";

function runCondition(
  command: string,
  { path = "bash", id = generateId(8), cwd = createTempDirectory(), timeoutMs = 30_000 } = {},
) {
  return runCheck(id, { command, cwd, timeoutMs }, { shell: { path }, env: process.env }, new AbortController().signal);
}

describe.each(["bash", "sh"])("in %s", (path) => {
  test.each([
    ["a missing program", "no-such-program"],
    ["an unfinished if", "if true; then"],
    ["an open quote", "echo 'open"],
    ["a missing bracket", "[ -f x]"],
    ["a syntax error in a long line", `test -f ${"x".repeat(5000)} )`],
  ])("reports %s as an execution error", async (_, command) => {
    expect((await runCondition(command, { path })).executionError).toMatch(
      /not found|syntax error|unexpected EOF|missing `?]/i,
    );
  });

  test.each(["grep -q x absent", "echo syntax error; exit 2", "[ $UNSET = x ]"])(
    "does not report exit code 2 from %j as an execution error",
    async (command) => {
      expect(await runCondition(command, { path })).toMatchObject({ exitCode: 2, executionError: undefined });
    },
  );

  test.each(["grep -q x < absent", "[ $(( $(cat absent) * 2 )) -gt 3 ]"])(
    "does not report the missing input file in %j as an execution error",
    async (command) => {
      expect(await runCondition(command, { path })).toMatchObject({ killed: false, executionError: undefined });
    },
  );

  test("reports a missing program in a pipeline as a warning", async () => {
    expect(await runCondition("no-such-program | grep -q x", { path })).toMatchObject({
      executionError: undefined,
      warning: expect.stringMatching(/no-such-program: .*not found/),
    });
  });

  test("reports a missing working directory as an execution error", async () => {
    expect((await runCondition("true", { path, cwd: "/no/such/directory" })).executionError).toContain(
      "/no/such/directory",
    );
  });
});

test.each([
  ['npm error Missing script: "ci"\nnpm error\nnpm error A complete log of this run', 'npm error Missing script: "ci"'],
  [`throw error;\nError: no database\n${"    at main (a.js:1)\n".repeat(9)}Node.js v24`, "Error: no database"],
  ["Asking the host\n3 of 4 pending", "3 of 4 pending"],
])("the error line of the output %j is %j", async (output, errorLine) => {
  expect(await runCondition(`echo '${output}'; exit 1`)).toMatchObject({ errorLine });
});

test("kills all processes of a check that exits, or that times out and ignores SIGTERM", async () => {
  const id = generateId(8);
  expect(await runCondition("set -m; sleep 600 & true", { id })).toMatchObject({ exitCode: 0 });
  expect(await runCondition("trap '' TERM; set -m; sleep 600 & sleep 600", { id, timeoutMs: 200 })).toEqual({
    killed: true,
  });
  expect(await listTreeProcesses({ marker: `until_${id}` })).toEqual([]);
});
