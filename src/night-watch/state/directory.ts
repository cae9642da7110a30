import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import * as v from "valibot";
import type { ProcessIdentity } from "../../process/identity.ts";
import { getLockHolder } from "../../process/lock.ts";
import { ignoreErrors, ignoreNotFound } from "../../util/errors.ts";
import { Journal } from "../../util/journal.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import type { Manifest } from "./manifest.ts";
import { StoredManifest } from "./migrations/manifest.ts";
import { Snapshot } from "./rounds.ts";
import { Usage } from "./usage.ts";

const journalFields = { version: v.literal(1), at: v.number() };

const Verdict = v.object({
  ...journalFields,
  round: v.number(),
  passed: v.boolean(),
  notes: v.string(),
  evidence: v.array(v.string()),
  /** Findings that do not block the work. */
  suggestions: v.optional(v.array(v.string())),
  /** The workspace that was reviewed. */
  snapshot: Snapshot,
  /** The number of user notes that the reviewer received with the goal. */
  ownerNotes: v.number(),
  /** The numbers of the plan items that were reviewed. */
  items: v.optional(v.array(v.number())),
  /** Paths that changed during the review. Only earlier releases invalidated a verdict for that. */
  tampered: v.optional(v.array(v.string())),
  /** The worker's report that the reviewer received. */
  claim: v.optional(v.string()),
  /** The reviewer returned no verdict, so this rejection is not a finding about the work. */
  silent: v.optional(v.boolean()),
});
export type Verdict = v.InferOutput<typeof Verdict>;

const UserNote = v.object({ ...journalFields, text: v.string() });
export type UserNote = v.InferOutput<typeof UserNote>;

/** An event that the report lists alongside the rounds. */
const TaskEvent = v.object({
  ...journalFields,
  kind: v.picklist([
    // A provider error started a backoff.
    "outage",
    "recovered",
    // An agent switched to a fallback model.
    "switched",
    // The gate found a violation.
    "objection",
    "ended",
    "resumed",
    "undone",
    "failed",
    // An orphan process was killed.
    "swept",
    // An orphan process was exempt from being killed.
    "spared",
  ]),
  round: v.number(),
  text: v.string(),
});
export type TaskEvent = v.InferOutput<typeof TaskEvent>;

/** The content of `live.json`: the current activity of an unfinished task. It is deleted when the task ends. */
const TaskProgress = v.object({
  version: v.literal(1),
  /** The rounds that count against `maxRounds`. */
  round: v.number(),
  maxRounds: v.number(),
  plan: v.optional(v.object({ acceptedCount: v.number(), itemCount: v.number() })),
  usage: Usage,
  phase: v.picklist([
    "waiting",
    "preparing",
    "copying",
    "setup",
    // Another task of the repository is running its criteria.
    "queued",
    "worker",
    "criteria",
    "proof",
    "metric",
    "reviewer",
    // The delay after a rejected round that changed nothing.
    "resting",
    // The agent's wakes are throttled.
    "braked",
    "backoff",
  ]),
  /** The time at which the phase times out or its delay ends. */
  until: v.optional(v.number()),
  /** The time that counts against the current round's deadline. */
  workedMs: v.optional(v.number()),
  /** The tool call that is running. */
  current: v.optional(v.string()),
  /** The most recent steps. `stepCount` counts all steps. */
  steps: v.array(v.string()),
  stepCount: v.number(),
  /** The text of the agent's latest reply. */
  lastWords: v.string(),
});
export type TaskProgress = v.InferOutput<typeof TaskProgress>;

/** The files of one task. */
export class TaskDirectory {
  readonly path: string;
  readonly slug: string;

  constructor(path: string) {
    this.path = path;
    this.slug = basename(path);
  }

  get verdicts(): Journal<Verdict> {
    return new Journal(this.getFilePath("verdicts.jsonl"), Verdict);
  }

  get notes(): Journal<UserNote> {
    return new Journal(this.getFilePath("notes.jsonl"), UserNote);
  }

  get incidents(): Journal<TaskEvent> {
    return new Journal(this.getFilePath("incidents.jsonl"), TaskEvent);
  }

  /** The private git directory that holds the base and every snapshot. */
  get storeDirectory(): string {
    return this.getFilePath("git");
  }

  /** Marked when the workspace is ready, so that the files that change afterwards can be found. */
  get workspaceTimestampFile(): string {
    return this.getFilePath("workspace.timestamp");
  }

  /** The ignored files that the worker created or changed, kept while there is no workspace. */
  get ignoredFilesDirectory(): string {
    return this.getFilePath("ignored");
  }

  /** The ignored files that the user put into a halted task's worktree. Both copies get them. */
  get suppliedFilesDirectory(): string {
    return this.getFilePath("supplied");
  }

  /** The user's ignored files as they were at the start. Only tasks of earlier releases have this directory. */
  get backupDirectory(): string {
    return this.getFilePath("backup");
  }

  /** The only part of the task directory in which a sandboxed worker can create and delete files. */
  get workerDirectory(): string {
    return this.getFilePath("worker");
  }

  /** The agent instructions that the first worker loaded. */
  get instructionsFile(): string {
    return join(this.workerDirectory, "instructions.json");
  }

  /** The goal file as the worker left it. */
  get finalGoalFile(): string {
    return this.getFilePath("goal-file.md");
  }

  /** The previous content of the files that one write to the checkout replaced. */
  getReplacedDirectory(writeId = ""): string {
    return join(this.path, "replaced", writeId);
  }

  /** Avoids `join`, which costs more than the system call when a command scans every task. */
  getFilePath(name: string): string {
    return `${this.path}/${name}`;
  }

  /** Round 0 contains the logs of the commands that ran before round 1. */
  getRoundFilePath(round: number, name = ""): string {
    return join(this.path, "rounds", String(round), name);
  }

  /** `name` is "worker" or "review-1", and so on. */
  getSessionFilePath(round: number, name: string): string {
    return this.getRoundFilePath(round, `${name}.session.jsonl`);
  }

  /** Whether the session can be continued. The sandbox creates its file before pi has stored a prompt in it. */
  hasSession(round: number, name: string): boolean {
    const content = ignoreNotFound(() => readFileSync(this.getSessionFilePath(round, name)));
    return content?.includes('"role":"user"') === true;
  }

  readManifest(): Manifest {
    const manifest = readRecord(this.getFilePath("manifest.json"), StoredManifest);
    if (!manifest) throw new Error(`${this.path} has no manifest.json.`);
    return manifest;
  }

  tryReadManifest(): Manifest | undefined {
    return ignoreErrors(() => this.readManifest());
  }

  writeManifest(manifest: Manifest): void {
    writeRecord(this.getFilePath("manifest.json"), manifest, { durable: true });
  }

  readGoal(): string {
    return readFileSync(this.getFilePath("goal.md"), "utf8");
  }

  /** Returns the plan file as it was at the start. */
  readPlan(): string {
    return readFileSync(this.getFilePath("plan.txt"), "utf8");
  }

  readProgress(): TaskProgress | undefined {
    // A power failure can truncate the file. The next supervisor rewrites it.
    return ignoreErrors(() => readRecord(this.getFilePath("live.json"), TaskProgress));
  }

  /** The file exists while the task is unfinished. Checking for it is cheaper than reading the manifest. */
  hasProgressFile(): boolean {
    return existsSync(this.getFilePath("live.json"));
  }

  getSupervisor(): ProcessIdentity | undefined {
    return getLockHolder(this.getFilePath("claim"));
  }

  /** The lock that `start` holds while it waits for the baseline. */
  get starterLockPath(): string {
    return this.getFilePath("starter");
  }

  isStopRequested(): boolean {
    return existsSync(this.getFilePath("stop"));
  }
}
