import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { findExecutable } from "../../process/executables.ts";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { parsePrograms } from "../../process/parse-command.ts";
import { runCommand } from "../../process/run-command.ts";
import { buildShellCommand, type Shell } from "../../process/shell.ts";
import { createTailCollector } from "../../text/tail.ts";
import type { Config } from "../state/config.ts";

const LITERAL_PROGRAM_NAME = /^[\w./][\w./+-]*$/;

/** Throws if `shell` cannot run a command. Returns the programs in the criteria that are not found. */
export async function checkShell(shell: Shell, config: Config, cwd: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const output = createTailCollector({ lines: 5, chars: 500 });
  const options = { cwd, graceMs: 0, timeoutMs: config.preflightTimeoutMs };
  const exitStatus = await runCommand(buildShellCommand(shell, "exit 0", env), { ...options, onStdout: output.write });
  if (!isSuccessfulExit(exitStatus)) {
    throw new Error(
      `pi's shell, ${shell.path}, ${formatExitStatus(exitStatus)}. Check shellPath and shellCommandPrefix in pi's settings. ${output.getText()}`.trim(),
    );
  }
  const { programs } = parsePrograms(config.criteria ?? "");
  // These commands can change the directory or PATH, so programs after them cannot be resolved in advance.
  const contextChangeIndex = programs.findIndex((program) =>
    ["cd", "pushd", ".", "source", "export", "case"].includes(program),
  );
  const missingPrograms: string[] = [];
  for (const program of new Set(contextChangeIndex === -1 ? programs : programs.slice(0, contextChangeIndex))) {
    if (
      !LITERAL_PROGRAM_NAME.test(program) ||
      (program.includes("/") ? existsSync(resolve(cwd, program)) : findExecutable(program))
    )
      continue;
    if (isSuccessfulExit(await runCommand(buildShellCommand(shell, `type ${program}`, env), options))) continue;
    missingPrograms.push(program);
  }
  return missingPrograms;
}
