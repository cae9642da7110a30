import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { findExecutable } from "../process/executables.ts";
import type { Command } from "../process/run-command.ts";
import { quoteShellArgument } from "../process/shell.ts";

/**
 * Variables that are removed from the helper shell's environment. If exported, they would apply the user's `errexit` or
 * read timeout to the helper shell, and the helper shell's options to the user's command.
 */
const OPTION_VARIABLES = ["SHELLOPTS", "BASHOPTS", "TMOUT"];

let helperShellPath: string | undefined;

/**
 * Runs an internal POSIX script in a new process session. bash is preferred because its `set -m` works without a
 * terminal, and it is invoked as `sh` so that it reads no start-up file. The script is passed in the environment so
 * that `pkill -f` cannot match its text.
 */
export function spawnHelperShell(name: string, script: string, options: SpawnOptions): ChildProcess {
  helperShellPath ??= findExecutable("/bin/bash") ?? findExecutable("bash") ?? "/bin/sh";
  const env: NodeJS.ProcessEnv = {
    ...(options.env ?? process.env),
    NIGHTJAR_HELPER: `unset NIGHTJAR_HELPER\n${script}`,
  };
  for (const variable of OPTION_VARIABLES) delete env[variable];
  return spawn(helperShellPath, ["-c", 'eval "$NIGHTJAR_HELPER"', name], {
    ...options,
    env,
    argv0: "sh",
    detached: true,
  });
}

/**
 * Builds a script that starts a command in the background, with its PID in `$!`. As in pi's bash tool, the command
 * leads its own process group, so `kill 0` does not signal the helper shell.
 */
export function buildProcessGroupScript({ file, args, env = process.env }: Command, redirections: string): string {
  const options = OPTION_VARIABLES.flatMap((variable) => (env[variable] ? `${variable}=${env[variable]}` : []));
  const words = [...(options.length > 0 ? ["env", ...options] : []), file, ...args];
  return `set -m; ${words.map(quoteShellArgument).join(" ")} </dev/null ${redirections} & set +m`;
}
