// Recognizes a run of the criteria that failed because its command does not exist, and not because a test failed. Pure.

import { formatExitStatus } from "../../process/exit-status.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import type { ScriptResult } from "../state/rounds.ts";

const COMMAND_NOT_FOUND_CODE = 127;
const MAX_OUTPUT_CHARS = 300;

/** How launchers report an unknown subcommand, script or target. Group 1 is its name. */
const UNKNOWN_NAME_MESSAGES = [
  /(?:unknown|no such) (?:sub)?command:? ["'`]?([\w:.-]+)/i,
  /(?:Missing script:|Script not found|Couldn't find a script named|Task not found:) "?([\w:.-]+)/,
  /Command "([\w:.-]+)" not found/,
  /^go ([\w-]+): unknown command/,
  /No rule to make target [`']([\w./-]+)'\. /,
  /(?:Failed to spawn:|does not contain recipe) `([\w:.-]+)`/,
  /python[\d.]*: No module named ([\w.]+)/,
  /^(?:da)?sh: \d+: (?:cannot|Can't) open ([\w./-]+)/,
];
const SCRIPT_CALL = /\b(?:pnpm|yarn|bun) +(?:run +)?([\w:-]+)/g;

/** Returns the error of the shell or the launcher if `criteria` name a command that does not exist. */
export function findMissingCommand(
  criteria: string,
  { ending, output }: Pick<ScriptResult, "ending" | "output">,
  packageScripts: string[] = [],
): string | undefined {
  if (ending.kind !== "exited" || ending.code === 0) return undefined;
  // A test can print such a message too, so the name in it must be a word of the criteria.
  const words = new Set(criteria.split(/[\s;&|()"']+/));
  const message = output
    .split("\n")
    .find((line) => UNKNOWN_NAME_MESSAGES.some((pattern) => words.has(pattern.exec(line)?.[1] ?? "\0")));
  if (message) return formatSingleLine(message, MAX_OUTPUT_CHARS);
  if (ending.code !== COMMAND_NOT_FOUND_CODE) return findMisspelledScript(criteria, packageScripts);
  return formatSingleLine(output.trim().split("\n").at(-1) || `It ${formatExitStatus(ending)}.`, MAX_OUTPUT_CHARS);
}

/** These package managers run a program from PATH if no script has the name, and `tset` is such a program. */
function findMisspelledScript(criteria: string, scripts: string[]): string | undefined {
  const sortLetters = (word: string): string => [...word].sort().join("");
  for (const [, name = ""] of criteria.matchAll(SCRIPT_CALL)) {
    const similarScript = scripts.find((script) => sortLetters(script) === sortLetters(name));
    if (similarScript && !scripts.includes(name))
      return `package.json has no script "${name}". Did you mean "${similarScript}"?`;
  }
  return undefined;
}

export function formatMissingCommandError(criteria: string, detail: string): string {
  return `The criteria command is not found: ${criteria}\n${detail}\nCorrect --criteria, or install the command with --setup. If the worker is to create it, add --force.`;
}
