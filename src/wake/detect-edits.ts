// Detects whether a shell command edited a project file, which resets the throttle as the edit tool does.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { ignoreErrors } from "../util/errors.ts";

const WORD_PATTERN = /[^\s"'`;&|<>()=,]+/g;
const MAX_WORD_COUNT = 200;
/** Files that a program rewrites at every start. Changing one is not an edit. */
const OUTPUT_FILE_PATTERN = /\.(?:log|out|err|pid)$/;
/** File timestamps come from a coarser clock than `Date.now()`. */
const TIMESTAMP_TOLERANCE_MS = 10;

/**
 * Returns whether a file under `cwd` that `command` names has changed since `startedAt`. Requiring the name excludes
 * most files that a background job wrote during the command.
 */
export function hasCommandEditedFile(command: string, cwd: string, startedAt: number): boolean {
  const words = command.match(WORD_PATTERN)?.slice(0, MAX_WORD_COUNT) ?? [];
  const isEdited = (path: string): boolean =>
    path.startsWith(`${cwd}/`) && !OUTPUT_FILE_PATTERN.test(path) && hasChangedSince(path, startedAt);
  let directory = cwd;
  return words.some((word, index) => {
    if (words[index - 1] === "cd") directory = resolve(directory, word);
    // Paths in a diff have the prefix "b/".
    return [word, word.replace(/^b\//, "")].some((name) => isEdited(resolve(directory, name)));
  });
}

function hasChangedSince(path: string, time: number): boolean {
  const stats = ignoreErrors(() => statSync(path, { throwIfNoEntry: false }));
  return stats?.isFile() === true && stats.ctimeMs >= time - TIMESTAMP_TOLERANCE_MS;
}
