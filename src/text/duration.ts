import prettyMs from "pretty-ms";

/** Formats `ms`, rounded to seconds, in at most two units: "0s", "45s", "2h 10m". */
export function formatDuration(ms: number): string {
  return prettyMs(Math.max(0, Math.round(ms / 1000)) * 1000, { unitCount: 2 }).replace(/^0ms$/, "0s");
}
