// A pid is meaningful only in its PID namespace. A container or a sandbox can share the home directory and the host
// name with this process, although neither can check the other's processes.
import { readlinkSync } from "node:fs";
import { readBootId } from "./proc-table.ts";

let currentNamespace: string | undefined;

/** Returns "<boot id> pid:[<inode>]" for the PID namespace of this process, or undefined if the system has none. */
export function getPidNamespace(): string | undefined {
  if (process.platform !== "linux") return undefined;
  currentNamespace ??= `${readBootId()} ${readlinkSync("/proc/self/ns/pid")}`;
  return currentNamespace;
}

/**
 * Whether `namespace`, a stored result of `getPidNamespace`, may contain running processes that cannot be checked
 * from here. This is false for a namespace from an earlier boot, and for a record that was stored without one.
 */
export function isOtherPidNamespace(namespace: string | undefined): boolean {
  const current = getPidNamespace();
  if (namespace === undefined || current === undefined) return false;
  return namespace !== current && namespace.startsWith(readBootId());
}
