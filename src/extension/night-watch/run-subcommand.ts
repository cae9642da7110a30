import { spawn } from "node:child_process";
import { SLASH_COMMAND_FLAG } from "../../cli/night-watch/subcommands.ts";
import { getNodePath } from "../../process/executables.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { getDistPath } from "../../util/paths.ts";
import type { ActiveSession } from "../delivery/index.ts";

const MAX_OUTPUT_CHARS = 20_000;
const ERROR_EXIT_CODES = [1, 2];
const ERROR_PREFIX = "error: ";

/**
 * Runs `line`, the text after /watch, in a subprocess and returns its output. When the session ends, the subprocess
 * receives SIGINT, which does not stop the task.
 */
export function runSubcommand({ id, ctx, signal }: ActiveSession, line: string): Promise<string> {
  const env = { ...process.env, PI_SESSION_ID: id };
  const options = { cwd: ctx.cwd, env, signal, killSignal: "SIGINT" } as const;
  const child = spawn(getNodePath(), [getDistPath("bin/night-watch.cjs"), SLASH_COMMAND_FLAG], options);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      if (output.length <= MAX_OUTPUT_CHARS) output += text;
    });
  }
  child.stdin.on("error", () => {}).end(line);
  return new Promise((resolve, reject) => {
    child.on("error", (error) => (signal.aborted ? resolve("") : reject(error)));
    child.on("close", (code) => {
      const truncationNote =
        output.length > MAX_OUTPUT_CHARS ? "\nRun night-watch in a shell for the full output." : "";
      const text = truncateEnd(output.trimEnd(), MAX_OUTPUT_CHARS) + truncationNote;
      if (ERROR_EXIT_CODES.includes(code ?? 1)) reject(new Error(formatFailure(text)));
      else resolve(text || "There is nothing to show.");
    });
  });
}

/** pi prefixes the message with "Error:", which must not label the first line of a report, such as that of `merge`. */
function formatFailure(output: string): string {
  if (output.startsWith(ERROR_PREFIX)) return output.slice(ERROR_PREFIX.length);
  return `The command did not succeed. Its output follows.\n${output}`;
}
