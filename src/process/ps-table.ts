// The process table for macOS, where `ps` hides the environment of system binaries and of processes that set their
// title. Here `start` is any time at which the process was running: a process that reuses its pid starts later.
import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { hasErrorCode } from "../util/errors.ts";
import { coalesceCalls } from "./coalesce.ts";
import type { ProcessRow, ProcessTable } from "./table.ts";

// `lstart` depends on the time zone and the locale, which differ between a terminal and cron.
const PS_OPTIONS = {
  encoding: "utf8",
  env: { PATH: "/bin:/usr/bin", TZ: "UTC", LC_ALL: "C" },
  maxBuffer: Infinity,
} as const;
const COLUMNS = ["pid", "ppid", "pgid", "stat", "lstart", "command"].flatMap((column) => ["-o", `${column}=`]);
const ROW_PATTERN = /^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) +(.*)$/gm;
const START_TIME_TOLERANCE_MS = 1000;
const REFRESH_INTERVAL_MS = 1000;
/** A pid is assumed not to be reused within this time. */
const MAX_CACHE_AGE_MS = 3000;

/** The last `ps` result by pid. For an unused pid, `startedAt` is the query time: any process with it starts later. */
const cache = new Map<number, { at: number; startedAt: number; command?: string }>();
const pendingPids = new Set<number>();
let isBlockingAllowed = true;

/** Keeps pi's event loop responsive. The liveness of an existing pid is then unknown until `ps` has returned. */
export function disableBlockingPsCalls(): void {
  isBlockingAllowed = false;
}

export const psTable: ProcessTable = {
  hidesEnvironments: true,
  getStartTime: (pid) => (processExists(pid) ? new Date().toUTCString().replace(" GMT", "") : undefined),
  isAlive(pid, start): boolean {
    if (!processExists(pid)) return false;
    if (Date.now() - (cache.get(pid)?.at ?? 0) > REFRESH_INTERVAL_MS)
      (isBlockingAllowed ? refreshSync : refreshAsync)(pid);
    const { at = 0, startedAt = 0 } = cache.get(pid) ?? {};
    const mayBeSame = startedAt <= parseStartTime(start) + START_TIME_TOLERANCE_MS;
    if (mayBeSame && Date.now() - at > MAX_CACHE_AGE_MS)
      throw new Error(`The ps query for pid ${pid} is still pending.`);
    return mayBeSame;
  },
  list: coalesceCalls(async () => {
    const [rows, rowsWithoutEnvironment] = await Promise.all([runPs("axeww"), runPs("axww")]);
    const commands = new Map(rowsWithoutEnvironment.map(({ pid, environment }) => [pid, environment.trim()]));
    cache.clear();
    for (const { pid, startedAt } of rows) cache.set(pid, { at: Date.now(), startedAt, command: commands.get(pid) });
    return rows
      .filter(({ parent, environment }) => parent !== process.pid || !environment.startsWith("ps ax"))
      .map((row) => ({ ...row, environment: row.environment.replace(commands.get(row.pid) ?? "", "") }));
  }),
  getCommandLine: (pid) => cache.get(pid)?.command ?? "",
};

/** Whether a process with `pid` exists. A negative `pid` denotes a process group. */
export function processExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasErrorCode(error, "ESRCH");
  }
}

function parseStartTime(start: string): number {
  return Date.parse(`${start} UTC`);
}

function parseRows(output: string): ProcessRow[] {
  return [...output.matchAll(ROW_PATTERN)].map(([, pid, parent, group, start = "", environment = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    start,
    startedAt: parseStartTime(start),
    environment,
  }));
}

async function runPs(...selection: string[]): Promise<ProcessRow[]> {
  return parseRows((await promisify(execFile)("ps", [...selection, ...COLUMNS], PS_OPTIONS)).stdout);
}

function refreshSync(pid: number): void {
  const queriedAt = Date.now();
  const { stdout, stderr, error, signal } = spawnSync("ps", ["-p", String(pid), ...COLUMNS], PS_OPTIONS);
  if (error || signal || stderr) throw new Error(`The ps query for pid ${pid} failed.`, { cause: error });
  updateCache(pid, parseRows(stdout)[0]?.startedAt ?? queriedAt);
}

function refreshAsync(pid: number): void {
  if (pendingPids.has(pid)) return;
  pendingPids.add(pid);
  const queriedAt = Date.now();
  runPs("-p", String(pid))
    .then(([row]) => updateCache(pid, row?.startedAt ?? queriedAt))
    .catch(() => {})
    .finally(() => pendingPids.delete(pid));
}

function updateCache(pid: number, startedAt: number): void {
  cache.set(pid, { ...cache.get(pid), at: Date.now(), startedAt });
}
