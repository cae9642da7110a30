// Launches several wrappers from one shell. Forking a shell is several times cheaper than forking pi and executing a
// shell, and one `mkfifo` call creates all of the pipes.
import type { Command } from "../process/run-command.ts";
import { quoteShellArgument } from "../process/shell.ts";
import { spawnHelperShell } from "./helper-shell.ts";
import { getRuntimeFilePath } from "./job.ts";
import { buildCommandWrapper, type WrapperOptions } from "./wrapper.ts";

export const MAX_BATCH_SIZE = 20;
/** The launcher's script is one environment variable, which Linux limits to 128 KiB. */
const MAX_SCRIPT_BYTES = 120 * 1024;

export type BatchedWrapper = WrapperOptions & { script: Command };

export interface WrapperBatch {
  /** The PID of each wrapper, in order. Entries are missing if the shell could not fork. */
  pids: Promise<number[]>;
  /** Closes the stdin of the wrappers, which lets them run their jobs. */
  release(): void;
}

/**
 * Spawns a wrapper for each of `jobs`. As with `spawnWrapper`, each one waits until the batch is released. Returns
 * undefined if the jobs must be spawned separately, because their directories differ or their scripts are too long.
 */
export function spawnWrapperBatch(jobs: BatchedWrapper[]): WrapperBatch | undefined {
  const cwd = jobs[0]?.cwd;
  if (jobs.length < 2 || jobs.some((job) => job.cwd !== cwd)) return undefined;
  const wrappers = jobs.map(buildCommandWrapper);
  const sharedEntries = Object.entries(wrappers[0]?.env ?? {}).filter(([name, value]) =>
    wrappers.every(({ env }) => env[name] === value),
  );
  const sharedEnv = Object.fromEntries(sharedEntries);
  const subshells = wrappers.map(({ script, env }) => {
    const exports = Object.keys(env)
      .filter((name) => env[name] !== sharedEnv[name])
      .map((name) => `export ${quoteShellArgument(`${name}=${env[name]}`)}`);
    return `(\n${exports.join("\n")}\n${script}\n) >/dev/null &\necho $!`;
  });
  const pipePaths = jobs.flatMap((job) => [getRuntimeFilePath(job, "output"), getRuntimeFilePath(job, "input")]);
  // With `set -m`, each wrapper leads its own process group, and keeps its stdin and its signal dispositions.
  const script = [`mkfifo -m 600 ${pipePaths.map(quoteShellArgument).join(" ")}`, "set -m", ...subshells].join("\n");
  if (Buffer.byteLength(script) > MAX_SCRIPT_BYTES) return undefined;

  // Node closes the stdin of a child that exits, so the shell stays until the batch is released.
  const shell = spawnHelperShell("nightjar-job", `${script}\nexec >&-\nread -r _`, {
    cwd,
    env: sharedEnv,
    stdio: ["pipe", "pipe", "ignore"],
  });
  shell.on("error", () => {}).unref();
  const output = shell.stdout?.toArray() ?? Promise.resolve([]);
  return {
    pids: output.then((chunks) => chunks.join("").match(/\d+/g)?.map(Number) ?? []).catch(() => []),
    release: () => shell.stdin?.destroy(),
  };
}
