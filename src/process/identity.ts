import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import * as v from "valibot";
import { ignoreNotFound } from "../util/errors.ts";
import { getPidNamespace, isOtherPidNamespace } from "./pid-namespace.ts";
import { procTable } from "./proc-table.ts";
import { psTable } from "./ps-table.ts";
import type { ProcessTable } from "./table.ts";

export const systemTable: ProcessTable = process.platform === "linux" ? procTable : psTable;

/** Identifies one process permanently. The start time distinguishes processes that reuse a pid. */
export const ProcessIdentity = v.object({
  pid: v.pipe(v.number(), v.integer(), v.minValue(1)),
  start: v.string(),
  /** The namespace in which `pid` is valid. Absent on macOS and in records from version 0.1.0. */
  pidNamespace: v.optional(v.string()),
});
export type ProcessIdentity = v.InferOutput<typeof ProcessIdentity>;

/** Never signal or replace a process whose liveness is unknown. */
export type Liveness = "alive" | "dead" | "unknown";

export function getProcessIdentity(pid: number, table: ProcessTable = systemTable): ProcessIdentity | undefined {
  const start = table.getStartTime(pid);
  return start === undefined ? undefined : { pid, start, pidNamespace: getPidNamespace() };
}

export function getCurrentIdentity(): ProcessIdentity {
  const identity = getProcessIdentity(process.pid);
  if (!identity) throw new Error("This process is missing from the system's process list.");
  return identity;
}

export function checkLiveness(
  { pid, start, pidNamespace }: ProcessIdentity,
  table: ProcessTable = systemTable,
): Liveness {
  if (isOtherPidNamespace(pidNamespace)) return "unknown";
  try {
    return table.isAlive(pid, start) ? "alive" : "dead";
  } catch {
    return "unknown";
  }
}

/** Sends `signal` only if the pid still belongs to the identified process. Returns whether it was sent. */
export function signalIfAlive(
  identity: ProcessIdentity,
  signal: NodeJS.Signals,
  table: ProcessTable = systemTable,
): boolean {
  try {
    return checkLiveness(identity, table) === "alive" && process.kill(identity.pid, signal);
  } catch {
    // The process has just exited, or belongs to another user.
    return false;
  }
}

let machineId: string | undefined;

/** Returns an id that distinguishes machines sharing a home directory. It survives reboots and host name changes. */
export function getMachineId(): string {
  // The system id is confidential, so it is hashed. Containers often have none, but have a stable host name.
  machineId ??= process
    .getBuiltinModule("node:crypto")
    .hash("sha256", `pi-nightjar ${readSystemId() || hostname()}`)
    .slice(0, 32);
  return machineId;
}

function readSystemId(): string | undefined {
  if (process.platform !== "darwin") return ignoreNotFound(() => readFileSync("/etc/machine-id", "utf8").trim());
  const hardware = execFileSync("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"], { encoding: "utf8" });
  return /"IOPlatformUUID" = "(.+)"/.exec(hardware)?.[1];
}
