import { existsSync } from "node:fs";
import { expect } from "vitest";
import { buildSandboxCommand } from "../../../../src/night-watch/isolation/sandbox/command.ts";
import { runCommand } from "../../../../src/process/run-command.ts";
import { createTempDirectory } from "../../../temp-environment.ts";
import { sandboxStatus, testWithSandbox } from "./support.ts";

async function runInSandbox(script, { args = [], env, onOutput, ...options } = {}) {
  const cwd = createTempDirectory();
  const mounts = [
    { path: "/", isWritable: false },
    { path: cwd, isWritable: true },
  ];
  const innerCommand = { file: "bash", args: ["-c", script, "bash", ...args], env: { ...process.env, ...env } };
  const command = buildSandboxCommand(sandboxStatus.executable, innerCommand, mounts);
  const result = { cwd, output: "", orphans: [] };
  const onStdout = (chunk) => {
    result.output += chunk;
    onOutput?.();
  };
  const onFound = ({ command }) => result.orphans.push(command);
  const exitStatus = await runCommand(command, { cwd, graceMs: 10_000, onStdout, onFound, ...options });
  return { ...result, exitStatus };
}

testWithSandbox("the command receives its arguments, environment and input, and returns its exit code", async () => {
  const script = 'printf "%s|" "$@" "$(printenv a-b)" "$NIGHTJAR_COMMAND" "$(cat)"; exit 3';
  const result = await runInSandbox(script, { args: ["it's $HOME\n", ""], env: { "a-b": "c" }, input: "input" });
  expect(result).toMatchObject({ output: "it's $HOME\n||c||input|", exitStatus: { kind: "exited", code: 3 } });
});

testWithSandbox("a stopped command handles SIGTERM, and is not reported as an orphan process", async () => {
  const controller = new AbortController();
  const script = "mkfifo fifo; trap 'sleep 0.1; touch terminated; exit' TERM; echo ready; read -t 60 <> fifo";
  const result = await runInSandbox(script, { signal: controller.signal, onOutput: () => controller.abort() });
  expect(result).toMatchObject({ exitStatus: { kind: "stopped" }, orphans: [] });
  expect(existsSync(`${result.cwd}/terminated`)).toBe(true);
});

testWithSandbox("a daemon that the command leaves is found and killed", async () => {
  const script = 'setsid sleep 987 & until [ "$(cat /proc/$!/comm)" = sleep ]; do :; done';
  expect((await runInSandbox(script)).orphans).toEqual(["sleep 987"]);
});

testWithSandbox("the command line of bubblewrap contains nothing that pkill -f could match by accident", async () => {
  const { output, cwd } = await runInSandbox("cat /proc/$PPID/cmdline; : my-server");
  expect(output).toContain("bwrap");
  for (const text of [cwd, "my-server"]) expect(output).not.toContain(text);
});
