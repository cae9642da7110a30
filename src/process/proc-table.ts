import { readdirSync, readFileSync } from "node:fs";
import { uptime } from "node:os";
import { setImmediate as waitForImmediate } from "node:timers/promises";
import { hasErrorCode } from "../util/errors.ts";
import { mapInSlices } from "../util/timers.ts";
import { coalesceCalls } from "./coalesce.ts";
import type { ProcessRow, ProcessTable } from "./table.ts";

const CLOCK_TICK_MS = 10;

let bootId: string | undefined;

export function readBootId(): string {
  bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
  return bootId;
}

function readProcFile(pid: number, file: string, encoding: BufferEncoding = "latin1"): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, encoding);
  } catch (error) {
    if (hasErrorCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM")) return "";
    throw error;
  }
}

function readStat(pid: number, bootedAt = 0): Omit<ProcessRow, "environment"> | undefined {
  const stat = readProcFile(pid, "stat");
  // The command name that precedes these fields may contain spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z" || fields[0] === "X") return undefined;
  const start = `${readBootId()}:${fields[19]}`;
  const startedAt = bootedAt + Number(fields[19]) * CLOCK_TICK_MS;
  return { pid, parent: Number(fields[1]), group: Number(fields[2]), start, startedAt };
}

export function listPids(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

export function readProcessEnvironment(pid: number): string {
  return readProcFile(pid, "environ");
}

export const procTable: ProcessTable = {
  hidesEnvironments: false,
  getStartTime: (pid) => readStat(pid)?.start,
  isAlive: (pid, start) => readStat(pid)?.start === start,
  list: coalesceCalls(async () => {
    // Yield first, so that consecutive scans do not block the event loop as one long task.
    await waitForImmediate();
    const bootedAt = Date.now() - uptime() * 1000;
    const rows = await mapInSlices(listPids(), (pid) => {
      const stat = readStat(pid, bootedAt);
      return stat ? [{ ...stat, environment: readProcessEnvironment(pid) }] : [];
    });
    return rows.flat();
  }),
  getCommandLine: (pid) => readProcFile(pid, "cmdline", "utf8").replaceAll("\0", " ").trim(),
};
