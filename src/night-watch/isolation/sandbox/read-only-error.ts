// Recognizes a write that the sandbox refused in a command's output, in order to suggest the flag that permits it.

import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { isSuccessfulExit } from "../../../process/exit-status.ts";
import { quoteShellArgument } from "../../../process/shell.ts";
import { formatSingleLine } from "../../../text/sanitize.ts";
import { ignoreErrors } from "../../../util/errors.ts";
import { listAncestorDirectories } from "../../../util/paths.ts";
import type { Manifest } from "../../state/manifest.ts";
import type { ScriptResult } from "../../state/rounds.ts";

const READ_ONLY_ERROR = /read-only file ?system|\bEROFS\b/i;
const QUOTED_PATH = /['"`‘]((?:\.\.)?\/[^'"`’]+)['"`’]/g;
const PATH_BEFORE_ERROR = /(?:^|\s)((?:\.\.)?\/[^:]+?)(?:: | \()read-only file/gi;
const LINE_CHARS = 300;
/** cargo prints the path this many lines above the cause. */
const CONTEXT_LINE_COUNT = 3;

export interface ReadOnlyError {
  line: string;
  /** The path as the output names it, if it does. */
  path?: string;
}

/** Returns the error and its fix if `result` is a failure with a write that the task's sandbox refused. */
export function explainRefusedWrite({ launch, workspace }: Manifest, result?: ScriptResult): string | undefined {
  if (launch.sandbox?.kind !== "enabled" || !result || isSuccessfulExit(result.ending)) return undefined;
  // The excerpt of a long output may omit the line.
  const error =
    findReadOnlyError(result.output) ?? ignoreErrors(() => findReadOnlyError(readFileSync(result.log ?? "", "utf8")));
  return error && formatReadOnlyError(error, workspace);
}

export function findReadOnlyError(output: string): ReadOnlyError | undefined {
  const lines = output.split("\n");
  const index = lines.findIndex((line) => READ_ONLY_ERROR.test(line));
  if (index === -1) return undefined;
  const contextLines = lines.slice(Math.max(0, index - CONTEXT_LINE_COUNT), index + 1);
  const paths = contextLines.flatMap((line) => [...line.matchAll(QUOTED_PATH), ...line.matchAll(PATH_BEFORE_ERROR)]);
  return { line: formatSingleLine(lines[index] ?? "", LINE_CHARS), path: paths.at(-1)?.[1] };
}

/** Formats `error` and the flag that fixes it. `cwd` is the working directory of the command that failed. */
export function formatReadOnlyError({ line, path }: ReadOnlyError, cwd: string): string {
  const argument = path === undefined ? "PATH" : quoteShellArgument(chooseWritablePath(resolve(cwd, path)));
  return `The write sandbox refused a write: ${line}\nTo allow it, pass --writable ${argument}`;
}

/** Creating, replacing or deleting a file needs its directory. An entry of the home directory has its own mount. */
function chooseWritablePath(path: string): string {
  const directory = listAncestorDirectories(path).find((path) => ignoreErrors(() => statSync(path).isDirectory()));
  return directory === undefined || directory === homedir() ? path : directory;
}
