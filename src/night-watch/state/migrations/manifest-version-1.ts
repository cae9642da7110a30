import * as v from "valibot";

/** Version 1 had the optional fields `outage`, `fault` and `end` instead of `state`, and had no `intended`. */
const ManifestVersion1 = v.looseObject({
  version: v.literal(1),
  outage: v.optional(v.object({ retryAt: v.number(), cause: v.string() })),
  fault: v.optional(v.string()),
  end: v.optional(v.looseObject({ state: v.string() })),
});
type ManifestVersion1 = v.InferOutput<typeof ManifestVersion1>;

/** Converts a version 1 manifest to version 2. Returns any other value unchanged. */
export function migrateVersion1(manifest: unknown): unknown {
  if (!v.is(ManifestVersion1, manifest)) return manifest;
  return { ...manifest, version: 2, intended: [], state: deriveState(manifest) };
}

function deriveState({ outage, fault, end }: ManifestVersion1): object {
  if (end) return { kind: "ended", outcome: end.state, ...end };
  if (fault) return { kind: "faulted", cause: fault };
  if (outage) return { kind: "backoff", ...outage };
  return { kind: "running" };
}
