// Runs a watch's condition once. The output is used only to distinguish a false condition from one that cannot run.

import { type ExitStatus, formatExitStatus } from "../process/exit-status.ts";
import { runCommand } from "../process/run-command.ts";
import { buildShellCommand, type ShellSetup } from "../process/shell.ts";
import { killProcessTree } from "../process/tree.ts";
import { isFailureLine } from "../text/excerpt.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import { createTailCollector, type TailSize } from "../text/tail.ts";
import { truncateMiddle } from "../text/truncate.ts";
import { yieldToEventLoop } from "../util/timers.ts";
import type { Condition } from "./watch.ts";

const KILL_GRACE_MS = 500;
/** Large enough to include an error message that is followed by a stack trace. */
const OUTPUT_TAIL_SIZE: TailSize = { lines: 40, chars: 4000 };
const MAX_MESSAGE_LINES = 5;
const MAX_MESSAGE_CHARS = 500;
const NOT_EXECUTABLE_EXIT_CODES = [126, 127];
/**
 * Shell errors that indicate invalid syntax. The command runs through `eval`, which dash mentions in every error,
 * including a missing input file, so the dash pattern must be more specific than the bash pattern.
 */
const SYNTAX_ERROR_PATTERNS = [
  /: eval: \S+ \d+: /, // bash
  /: eval: Syntax error/, // dash
  /^\(eval\):\d+: (?:parse error|unmatched)/m, // zsh
  /\d: \[: missing `?\]/, // `[ -f x]` parses, but can never be true.
];
const COMMAND_NOT_FOUND_PATTERN = /^\S+: (?:.*command not found.*|\d+: eval: .*: not found)$/m;

export interface CheckResult {
  exitCode?: number;
  /** True if the check timed out or was killed by a signal. */
  killed: boolean;
  /** The error message if the condition could not be executed, for example because of a syntax error. */
  executionError?: string;
  /** A "command not found" message in the output. In a pipeline, the exit code does not reveal this error. */
  warning?: string;
  /** The first output line that looks like an error, or the last line if there is none. */
  errorLine?: string;
}

export async function runCheck(
  watchId: string,
  { command, cwd, timeoutMs }: Condition,
  { shell, env }: ShellSetup,
  signal: AbortSignal,
): Promise<CheckResult> {
  // Spawning a process blocks the event loop for milliseconds, and many checks can be due at the same time.
  await yieldToEventLoop();
  // bash echoes the command after a syntax error, so reserve space for it to keep the error message in the tail.
  const output = createTailCollector({ ...OUTPUT_TAIL_SIZE, chars: OUTPUT_TAIL_SIZE.chars + command.length });
  const exitStatus = await runCommand(buildShellCommand(shell, command, env), {
    cwd,
    signal,
    marker: getProcessMarker(watchId),
    timeoutMs,
    graceMs: KILL_GRACE_MS,
    onStdout: output.write,
  });
  return classifyCheckResult(exitStatus, output.getText(), cwd);
}

/** Kills the processes of a check that was still running when its pi process crashed. */
export async function killOrphanedCheck(watchId: string): Promise<void> {
  await killProcessTree({ marker: getProcessMarker(watchId) }, { graceMs: KILL_GRACE_MS });
}

function getProcessMarker(watchId: string): string {
  return `until_${watchId}`;
}

function classifyCheckResult(exitStatus: ExitStatus, output: string, cwd: string): CheckResult {
  if (exitStatus.kind === "unstarted")
    return { killed: false, executionError: `The check in ${cwd} ${formatExitStatus(exitStatus)}` };
  if (exitStatus.kind !== "exited") return { killed: true };
  const lines = output.trim().split("\n");
  const lastLines = lines.slice(-MAX_MESSAGE_LINES).join("\n");
  const isExecutionError =
    NOT_EXECUTABLE_EXIT_CODES.includes(exitStatus.code) ||
    (exitStatus.code !== 0 && SYNTAX_ERROR_PATTERNS.some((pattern) => pattern.test(lastLines)));
  const executionError = isExecutionError
    ? truncateMiddle(lastLines, MAX_MESSAGE_CHARS) || `The check ${formatExitStatus(exitStatus)}.`
    : undefined;
  const line = lines.find(isFailureLine) ?? lines.find((line) => /\berror\b/i.test(line)) ?? lines.at(-1) ?? "";
  const errorLine = formatSingleLine(line, MAX_MESSAGE_CHARS) || undefined;
  return {
    exitCode: exitStatus.code,
    killed: false,
    executionError,
    warning: COMMAND_NOT_FOUND_PATTERN.exec(output)?.[0],
    errorLine,
  };
}
