import * as v from "valibot";

export const SANDBOX_MODES = ["auto", "require", "off"] as const;
export type SandboxMode = (typeof SANDBOX_MODES)[number];

const UnavailableSandbox = v.object({
  kind: v.literal("unavailable"),
  cause: v.picklist(["unsupportedPlatform", "notInstalled", "probeFailed"]),
  /** A clause for the user, such as "bubblewrap is not installed". */
  reason: v.string(),
});
export type UnavailableSandbox = v.InferOutput<typeof UnavailableSandbox>;

/** Whether a task's processes run in the write sandbox. `executable` is the path of `bwrap`. */
export const SandboxStatus = v.variant("kind", [
  v.object({ kind: v.literal("enabled"), executable: v.string() }),
  v.object({ kind: v.literal("disabled") }),
  UnavailableSandbox,
]);
export type SandboxStatus = v.InferOutput<typeof SandboxStatus>;

type MissingSandbox = Exclude<SandboxStatus, { kind: "enabled" }>;

export function getMissingSandboxReason(status: MissingSandbox): string {
  return status.kind === "disabled" ? "it is turned off" : status.reason;
}

export function formatMissingSandbox(status: MissingSandbox): string {
  return `No write sandbox (${getMissingSandboxReason(status)}), so the worker can change files outside its workspace.`;
}
