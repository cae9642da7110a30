import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { findExecutable } from "../../src/process/executables.ts";
import { buildNonInteractiveEnv } from "../../src/process/non-interactive-env.ts";
import { runCommand } from "../../src/process/run-command.ts";
import { buildShellCommand } from "../../src/process/shell.ts";
import { createTestEnvironment } from "../temp-environment.ts";

async function runScript(testEnv, shell, script, env = testEnv.env) {
  let output = "";
  const onStdout = (chunk) => {
    output += chunk;
  };
  const options = { cwd: testEnv.repo, graceMs: 0, timeoutMs: 30_000, onStdout };
  const status = await runCommand(buildShellCommand(shell, script, env), options);
  return { status, output };
}

const filterInstalled = (...shells) => shells.filter((shell) => findExecutable(shell));

test.each(filterInstalled("bash", "sh", "zsh", "fish", "nu"))(
  "%s runs the prefix, redirects stderr to stdout and returns the exit code",
  async (path) => {
    const testEnv = await createTestEnvironment();
    const shell = { path, prefix: "sh -c 'echo first'" };
    expect(await runScript(testEnv, shell, "sh -c 'echo second >&2; exit 3'")).toEqual({
      status: { kind: "exited", code: 3 },
      output: "first\nsecond\n",
    });
    expect((await runScript(testEnv, shell, "sh -c 'test -f README.md'")).status).toEqual({ kind: "exited", code: 0 });
  },
);

test("an unknown shell receives the script after -c", async () => {
  const result = await runScript(await createTestEnvironment(), { path: findExecutable("echo") }, `it's "$HOME"`);
  expect(result.output).toBe(`-c it's "$HOME"\n`);
});

test.each(filterInstalled("bash", "fish"))("a script's text is not in the arguments of %s", async (path) => {
  const { output } = await runScript(
    await createTestEnvironment(),
    { path },
    "sh -c 'ps -ww -o command= -p $PPID'; true needle",
  );
  expect(output).toContain(path);
  expect(output).not.toContain("needle");
});

test("in the non-interactive environment, git waits for neither an editor nor a password", async () => {
  const testEnv = await createTestEnvironment();
  const server = createServer((_, response) => response.writeHead(401, { "www-authenticate": "Basic" }).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  testEnv.writeFile("../block", "#!/bin/sh\nsleep 300\n");
  const blockingScript = `${testEnv.root}/block`;
  testEnv.runShell(
    `chmod +x ${blockingScript}; for key in core.editor sequence.editor core.askPass; do git config $key ${blockingScript}; done`,
  );
  const env = buildNonInteractiveEnv({
    ...testEnv.env,
    EDITOR: blockingScript,
    GIT_EDITOR: blockingScript,
    SSH_ASKPASS: blockingScript,
  });
  const script = `git commit --amend && git rebase -i --root && git fetch http://127.0.0.1:${server.address().port}/r`;
  const { status, output } = await runScript(testEnv, { path: "sh" }, script, env);
  expect(output).toContain("terminal prompts disabled");
  expect(status).toEqual({ kind: "exited", code: 128 });
});
