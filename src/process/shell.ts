import { basename } from "node:path";
import type { Command } from "./run-command.ts";

/** The shell from pi's settings `shellPath` and `shellCommandPrefix`. */
export interface Shell {
  path: string;
  prefix?: string;
}

export interface ShellSetup {
  shell: Shell;
  env: NodeJS.ProcessEnv;
}

const POSIX_SHELL = /^(?:ba|da|a|z|k|mk)?sh$/;
const EVAL_SCRIPT_COMMAND =
  'exec 2>&1; nightjar_script=$NIGHTJAR_SCRIPT; unset NIGHTJAR_SCRIPT; eval "$nightjar_script"';

/**
 * Builds a command that runs `script` with stderr redirected to stdout. If the shell has `eval`, the script is passed
 * in the environment, because `pgrep -f` and `pkill -f` in a script would match it in the arguments.
 */
export function buildShellCommand(shell: Shell, script: string, env: NodeJS.ProcessEnv = process.env): Command {
  const NIGHTJAR_SCRIPT = shell.prefix ? `${shell.prefix}\n${script}` : script;
  const name = basename(shell.path);
  const scriptEnv = { ...env, NIGHTJAR_SCRIPT };
  if (POSIX_SHELL.test(name)) return { file: shell.path, args: ["-c", EVAL_SCRIPT_COMMAND], env: scriptEnv };
  // For any other shell, assume only that it accepts -c, as pi does.
  const text = name === "fish" ? quoteShellArgument('eval "$NIGHTJAR_SCRIPT"') : '"$NIGHTJAR_SCRIPT"';
  return { file: "/bin/sh", args: ["-c", `exec "$0" -c ${text} 2>&1`, shell.path], env: scriptEnv };
}

/** Quotes `argument` for a POSIX shell, if it needs quoting. */
export function quoteShellArgument(argument: string): string {
  return /^[\w@+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", `'\\''`)}'`;
}
