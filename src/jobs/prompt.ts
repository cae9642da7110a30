// Decides from a `tty` job's screen whether it may be waiting for input.
import { getLogFile, type Job } from "./job.ts";
import type { Screen } from "./render-screen.ts";
import { readScreen } from "./screen.ts";

const PROGRESS_PATTERNS = [
  // A percentage or a transfer rate. The prompt of zsh is a host name followed by `%`.
  /(?<![\w.-])\d+(?:\.\d+)? ?(?:%|(?:[kMG]i?B|it)\/s)/,
  // A bar or a Braille spinner.
  /\[[#=]+[>\s.-]*\]|[█━]{3}|^\s*[⠁-⣿] /,
  // An activity, such as `Compiling...`.
  /^\W*\w+ing\b.*(?:\.{3}|…)$/,
];
/** Takes precedence over `PROGRESS_PATTERNS`: a missed prompt blocks the job, but a false one costs only a turn. */
const INPUT_REQUEST_PATTERN = /\?|[:>$#]$|\by\/n\b|\b(?:more|press|enter|input|waiting)\b/i;
const PASSWORD_PATTERN = /\bpass(?:word| ?phrase)\b.*:$/i;

/** Returns the line at which a running `tty` job may be waiting for input. */
export function readPrompt(job: Job): string | undefined {
  if (!job.tty || job.end) return undefined;
  return findPrompt(readScreen(getLogFile(job)), job.wakeOn !== undefined);
}

/**
 * Returns the cursor's line if it has text and does not report progress. A menu hides the cursor below its last line
 * instead. So do some file watchers, so a hidden cursor is ignored if the job has a `wake_on` pattern.
 */
export function findPrompt(screen: Screen, hasWakePattern: boolean): string | undefined {
  const { lines, cursorIndex, isCursorHidden, hasApplicationCursorKeys } = screen;
  const isMenu = isCursorHidden && !hasWakePattern;
  const line = lines[cursorIndex] || (isMenu ? lines.at(-1) : undefined);
  // Pagers and editors show a percentage too, but only a program that reads keys enables application cursor keys.
  return line && !hasApplicationCursorKeys && isProgressLine(line) ? undefined : line;
}

/** Tells the model how to answer the prompt `line`. */
export function formatPromptNotice(line: string): string {
  if (!PASSWORD_PATTERN.test(line)) return "It may be waiting for input. If so, answer with job_input.";
  return "It is asking for a password. If you were given it, answer with job_input. Otherwise ask the user to type it: /jobs, then the key i.";
}

function isProgressLine(line: string): boolean {
  return PROGRESS_PATTERNS.some((pattern) => pattern.test(line)) && !INPUT_REQUEST_PATTERN.test(line);
}
