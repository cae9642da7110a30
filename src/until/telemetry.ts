// A local log of watch usage. Events contain no commands, instructions or context references.
import { hash } from "node:crypto";
import { readFileSync, renameSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import prettyMs from "pretty-ms";
import * as v from "valibot";
import { ignoreErrors, ignoreNotFound } from "../util/errors.ts";
import { createDirectory } from "../util/files.ts";
import { LIMITS } from "../util/limits.ts";
import { expandHome, getAgentDirectory } from "../util/paths.ts";
import { appendRecord } from "../util/records.ts";
import { mapInSlices } from "../util/timers.ts";
import { getCondition, type Watch } from "./watch.ts";

const HASH_CHARS = 12;

/** The fields of a watch event that the summary uses. */
const WatchEvent = v.object({
  version: v.literal(1),
  event: v.picklist(["started", "finished", "suspended", "resumed"]),
  kind: v.string(),
  wake: v.string(),
  status: v.string(),
  attempts: v.number(),
  durationMs: v.number(),
  /** The reason why the watch was suspended or resumed. */
  reason: v.optional(v.string()),
});
type WatchEvent = v.InferOutput<typeof WatchEvent>;
const WatchEventLine = v.pipe(v.string(), v.parseJson(), WatchEvent);

export function recordAction(action: string, via: "tool" | "command"): void {
  appendEvent({ event: "action", action, via });
}

export function recordWatchEvent(event: WatchEvent["event"], watch: Watch, reason?: string): void {
  const { id, status, attempts, deliveries } = watch;
  const { kind, label, wake } = watch.definition;
  const command = getCondition(watch)?.command;
  const conditionHash = command && hash("sha256", command).slice(0, HASH_CHARS);
  const durationMs = (watch.finishedAt ?? Date.now()) - watch.startedAt;
  appendEvent({ event, id, kind, label, wake, status, conditionHash, attempts, deliveries, durationMs, reason });
}

/** Formats the output of /until-stats. */
export async function formatTelemetrySummary(): Promise<string> {
  const file = getTelemetryPath();
  const fileContents = [`${file}.1`, file].map((path) => ignoreNotFound(() => readFileSync(path, "utf8")));
  const parsed = await mapInSlices(fileContents.join("\n").split("\n"), (line) => {
    const { success, output } = v.safeParse(WatchEventLine, line, { abortEarly: true });
    return success ? output : [];
  });
  const { started = [], finished = [], suspended, resumed } = Object.groupBy(parsed.flat(), ({ event }) => event);
  const source = isTelemetryEnabled() ? `From ${file}` : "Telemetry is off (PI_UNTIL_TELEMETRY=0).";
  if (started.length + finished.length === 0) return `No watches have been recorded.\n${source}`;
  const attempts = computeMedian(finished.map((event) => event.attempts));
  const duration = prettyMs(computeMedian(finished.map((event) => event.durationMs)));
  return [
    `Started: ${formatCountsByField("kind", started)}`,
    `Wake modes: ${formatCountsByField("wake", started)}`,
    `Finished: ${formatCountsByField("status", finished)}`,
    ...(finished.length > 0 ? [`Median attempts: ${attempts}`, `Median duration: ${duration}`] : []),
    `Suspended: ${formatCountsByField("reason", suspended)}`,
    `Resumed: ${formatCountsByField("reason", resumed)}`,
    source,
  ].join("\n");
}

function isTelemetryEnabled(): boolean {
  return process.env.PI_UNTIL_TELEMETRY !== "0";
}

function getTelemetryPath(): string {
  return resolve(expandHome(process.env.PI_UNTIL_TELEMETRY_FILE || join(getAgentDirectory(), "pi-until/events.jsonl")));
}

function appendEvent(fields: object): void {
  if (!isTelemetryEnabled()) return;
  const file = getTelemetryPath();
  // A failure to write telemetry must not affect the watch.
  ignoreErrors(() => {
    createDirectory(dirname(file));
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) >= LIMITS.telemetryBytes) renameSync(file, `${file}.1`);
    appendRecord(file, { version: 1, at: new Date().toISOString(), ...fields });
  });
}

function formatCountsByField(field: keyof WatchEvent, events: WatchEvent[] = []): string {
  const groups = [...Map.groupBy(events, (event) => event[field])].sort(([, a], [, b]) => b.length - a.length);
  return groups.map(([name, { length }]) => `${length} ${name}`).join(", ") || "none";
}

function computeMedian(values: number[]): number {
  const sorted = Float64Array.from(values).sort();
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}
