import { spawnSync } from "node:child_process";
import { procTable } from "../../src/process/proc-table.ts";
import { psTable } from "../../src/process/ps-table.ts";

export const listCommandLines = async (testEnv) => (await testEnv.listProcesses()).map(({ command }) => command).sort();

/** Hides the environment of every process other than Node, as macOS does for system binaries. */
export const macOsLikeTable = {
  ...psTable,
  list: async () =>
    (await psTable.list()).map((row) =>
      psTable.getCommandLine(row.pid).startsWith(process.execPath) ? row : { ...row, environment: "" },
    ),
};
export const processTables =
  process.platform === "linux" ? { proc: procTable, ps: macOsLikeTable } : { ps: macOsLikeTable };

/** Arguments with which `unshare` runs a command in a new PID namespace. */
export const UNSHARE_ARGS = ["--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"];
export const canUnshare = spawnSync("unshare", [...UNSHARE_ARGS, "true"]).status === 0;
