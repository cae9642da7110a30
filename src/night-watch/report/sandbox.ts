// Describes a task's write sandbox to the user. A task that an earlier release ran has no sandbox status.

import type { Manifest } from "../state/manifest.ts";
import { formatMissingSandbox, getMissingSandboxReason } from "../state/sandbox-status.ts";

type SandboxJson = { enabled: true; writablePaths: string[] } | { enabled: false; reason?: string };

export function buildSandboxJson({ launch: { sandbox }, config }: Manifest): SandboxJson {
  if (sandbox?.kind === "enabled") return { enabled: true, writablePaths: config.writablePaths };
  return { enabled: false, reason: sandbox && getMissingSandboxReason(sandbox) };
}

/** Returns one line if the task runs without the sandbox, and none otherwise. */
export function listSandboxNotes({ launch: { sandbox } }: Manifest): string[] {
  return sandbox && sandbox.kind !== "enabled" ? [formatMissingSandbox(sandbox)] : [];
}
