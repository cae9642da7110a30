// Finds and kills process trees. Killing one process group is not enough, because pi starts each bash command in a new
// group and daemons leave their group.
import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { ignoreErrors } from "../util/errors.ts";
import { hasMarker, isExemptFromCleanup, parseProcessMarkers } from "./environment-markers.ts";
import { findRecordedGroups, recordGroup } from "./groups.ts";
import { checkLiveness, type ProcessIdentity, signalIfAlive, systemTable } from "./identity.ts";
import type { ProcessRow, ProcessTable } from "./table.ts";

/** Daemons that unrelated work may share. An ssh control master sets its title to "ssh: <socket> [mux]". */
export const SHARED_DAEMONS: readonly string[] = ["tmux", "screen", "ssh:", "ssh-agent", "gpg-agent"];

/** The task supervisor sets NIGHTJAR_KEEP, but macOS hides the environment of a process that sets its title. */
const TASK_SUPERVISOR_TITLE = "night-watch-keeper";

const SIGKILL_TIMEOUT_MS = 2000;
const TRACK_INTERVAL_MS = 2000;
const MAX_PASSES = 20;
const MAX_POLL_INTERVAL_MS = 50;
const MAX_COMMAND_CHARS = 200;

export interface ProcessTree {
  marker: string;
  /** The root process, which is included even if it has cleared its environment. */
  leader?: ProcessIdentity;
  /** The root's process group. Only the root's parent may set this, because the id can be reused after it exits. */
  group?: number;
}

export interface KillOptions {
  /** The time between SIGTERM and SIGKILL. */
  graceMs: number;
  /** Programs that are not killed, nor are their descendants. The default is `SHARED_DAEMONS`. */
  exemptPrograms?: readonly string[];
  /** Called before each process is signalled, so that the caller can record it even if the caller is then killed. */
  onFound?: (found: FoundProcess, parentPid: number) => void;
  table?: ProcessTable;
}

export interface FoundProcess {
  pid: number;
  command: string;
  spared: boolean;
}

/** Kills every non-exempt process of `tree` and waits for them to exit. Returns all processes that it found. */
export async function killProcessTree(tree: ProcessTree, options: KillOptions): Promise<FoundProcess[]> {
  const { graceMs, exemptPrograms, table = systemTable } = options;
  const graceDeadline = performance.now() + graceMs;
  const found = new Map<number, FoundProcess>();
  // A process can fork while it is being killed, so repeat until no target remains.
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const members = await listTreeProcesses(tree, table);
    const exemptPids = findExemptPids(members, exemptPrograms, table);
    for (const { pid, parent } of members) {
      const command = table.getCommandLine(pid).slice(0, MAX_COMMAND_CHARS);
      if (!command || found.has(pid)) continue;
      const foundProcess = { pid, command, spared: exemptPids.has(pid) };
      found.set(pid, foundProcess);
      options.onFound?.(foundProcess, parent);
    }
    const targets = members.filter(({ pid }) => !exemptPids.has(pid) && canSignal(pid));
    if (targets.length === 0) break;
    // Record the groups now, because a child that is forked during shutdown may lose its parent.
    for (const { pid, group } of targets)
      if (pid === group && table.hidesEnvironments) recordGroup(group, tree.marker)();
    const sigtermSurvivors = await signalAndWait(targets, "SIGTERM", graceDeadline, table);
    const sigkillSurvivors = await signalAndWait(
      sigtermSurvivors,
      "SIGKILL",
      performance.now() + SIGKILL_TIMEOUT_MS,
      table,
    );
    if (sigkillSurvivors.length > 0) break;
  }
  return [...found.values()];
}

/** Returns the pids among `members` that `killProcessTree` leaves running. */
export function findExemptPids(
  members: ProcessRow[],
  exemptPrograms: readonly string[] = SHARED_DAEMONS,
  table: ProcessTable = systemTable,
): Set<number> {
  const isExempt = ({ pid, environment }: ProcessRow): boolean =>
    isExemptFromCleanup(environment) ||
    matchesProgramName([...exemptPrograms, TASK_SUPERVISOR_TITLE], table.getCommandLine(pid));
  return collectRelatedPids(members, isExempt, (row, pids) => pids.has(row.parent));
}

/** Lists the live processes of `tree`, excluding the current process. */
export async function listTreeProcesses(tree: ProcessTree, table: ProcessTable = systemTable): Promise<ProcessRow[]> {
  const rows = (await table.list()).filter(({ pid }) => pid !== process.pid);
  const recordedGroups = findRecordedGroups(tree.marker, rows);
  const leader = tree.leader && checkLiveness(tree.leader, table) === "alive" ? tree.leader.pid : undefined;
  const isRoot = ({ pid, group, environment }: ProcessRow): boolean =>
    group === tree.group ||
    recordedGroups.has(group) ||
    pid === leader ||
    hasMarker(parseProcessMarkers(environment), tree.marker);
  const members = collectRelatedPids(rows, isRoot, (row, pids) => pids.has(row.parent) || pids.has(row.group));
  return rows.filter(({ pid }) => members.has(pid));
}

/** Until `signal` aborts, periodically records the new groups of `tree` while their parents still identify them. */
export function trackProcessGroups(
  tree: ProcessTree,
  markers: string,
  signal: AbortSignal,
  table: ProcessTable = systemTable,
): void {
  if (!table.hidesEnvironments || signal.aborted) return;
  const recordNewGroups = async (): Promise<void> => {
    for (const { pid, group } of await listTreeProcesses(tree, table)) if (pid === group) recordGroup(group, markers)();
  };
  const timer = setInterval(() => recordNewGroups().catch(() => {}), TRACK_INTERVAL_MS).unref();
  signal.addEventListener("abort", () => clearInterval(timer));
}

function collectRelatedPids(
  rows: ProcessRow[],
  isRoot: (row: ProcessRow) => boolean,
  isRelative: (row: ProcessRow, pids: Set<number>) => boolean,
): Set<number> {
  const pids = new Set(rows.filter(isRoot).map(({ pid }) => pid));
  for (let size = 0; size < pids.size;) {
    size = pids.size;
    for (const row of rows) if (isRelative(row, pids)) pids.add(row.pid);
  }
  return pids;
}

function matchesProgramName(names: string[], command: string): boolean {
  const program = basename(command.split(" ", 1)[0] ?? "").toLowerCase();
  // A daemon that renames itself adds a colon, as in "tmux: server".
  return names.some((name) => [name.toLowerCase(), `${name.toLowerCase()}:`].includes(program));
}

/** Returns false for a descendant that runs as another user, for example through sudo. */
function canSignal(pid: number): boolean {
  return ignoreErrors(() => process.kill(pid, 0)) ?? false;
}

/** Sends `signal` to `targets`, and returns those that are still alive at `deadline`. */
async function signalAndWait(
  targets: ProcessIdentity[],
  signal: NodeJS.Signals,
  deadline: number,
  table: ProcessTable,
): Promise<ProcessIdentity[]> {
  let alive = targets.filter((target) => signalIfAlive(target, signal, table));
  // A stopped process cannot handle SIGTERM until it is continued.
  for (const target of alive) signalIfAlive(target, "SIGCONT", table);
  for (let pollCount = 1; alive.length > 0 && performance.now() < deadline; pollCount++) {
    await delay(Math.min(pollCount, MAX_POLL_INTERVAL_MS));
    alive = alive.filter((target) => checkLiveness(target, table) !== "dead");
  }
  return alive;
}
