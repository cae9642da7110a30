import * as v from "valibot";

/** How a command ended. */
export const ExitStatus = v.variant("kind", [
  v.object({ kind: v.literal("exited"), code: v.number() }),
  v.object({ kind: v.literal("signalled"), signal: v.string() }),
  v.object({ kind: v.literal("timedOut") }),
  v.object({ kind: v.literal("stopped") }),
  v.object({ kind: v.literal("lost") }),
  v.object({ kind: v.literal("unstarted"), error: v.string() }),
]);
export type ExitStatus = v.InferOutput<typeof ExitStatus>;

export function isSuccessfulExit(status: ExitStatus): boolean {
  return status.kind === "exited" && status.code === 0;
}

/** Formats `status` as the predicate of a sentence, as in "The job exited with code 1". */
export function formatExitStatus(status: ExitStatus): string {
  switch (status.kind) {
    case "exited":
      return `exited with code ${status.code}`;
    case "signalled":
      return `was killed by ${status.signal}`;
    case "timedOut":
      return "timed out";
    case "stopped":
      return "was stopped";
    case "lost":
      return "was lost: its processes went away without a result";
    case "unstarted":
      return `could not start: ${status.error}`;
  }
}
