// Finds out whether the sandbox works by running it. The version of bubblewrap does not tell, because the kernel, a
// security module or a container can refuse the namespaces.

import { findExecutable } from "../../../process/executables.ts";
import { formatExitStatus, isSuccessfulExit } from "../../../process/exit-status.ts";
import { runCommand } from "../../../process/run-command.ts";
import { formatSingleLine } from "../../../text/sanitize.ts";
import type { SandboxMode, SandboxStatus } from "../../state/sandbox-status.ts";
import { getSandboxAdvice, readSystemFacts } from "./advice.ts";
import { buildSandboxCommand } from "./command.ts";

const PROBE_TIMEOUT_MS = 15_000;
const REASON_CHARS = 200;

export async function probeSandbox(): Promise<SandboxStatus> {
  if (process.platform !== "linux") {
    return { kind: "unavailable", cause: "unsupportedPlatform", reason: "bubblewrap runs only on Linux" };
  }
  const executable = findExecutable("bwrap");
  if (!executable) return { kind: "unavailable", cause: "notInstalled", reason: "bubblewrap is not installed" };
  const mounts = [{ path: "/", isWritable: false }];
  const command = buildSandboxCommand(executable, { file: "/bin/sh", args: ["-c", ":"] }, mounts);
  const chunks: Buffer[] = [];
  const onStderr = (chunk: Buffer): void => void chunks.push(chunk);
  const exitStatus = await runCommand(command, { cwd: "/", timeoutMs: PROBE_TIMEOUT_MS, graceMs: 0, onStderr });
  if (isSuccessfulExit(exitStatus)) return { kind: "enabled", executable };
  const errorText = formatSingleLine(Buffer.concat(chunks).toString(), REASON_CHARS);
  return { kind: "unavailable", cause: "probeFailed", reason: errorText || `bwrap ${formatExitStatus(exitStatus)}` };
}

/** Returns the sandbox status of a run that starts now. Throws if `mode` requires a sandbox that is unavailable. */
export async function resolveSandbox(mode: SandboxMode): Promise<SandboxStatus> {
  if (mode === "off") return { kind: "disabled" };
  const status = await probeSandbox();
  if (status.kind !== "unavailable" || mode === "auto") return status;
  const advice = getSandboxAdvice(status, readSystemFacts());
  throw new Error(`sandbox is "require", but the write sandbox is unavailable (${status.reason}). ${advice}`);
}
