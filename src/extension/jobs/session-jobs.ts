// Tracks the jobs of the open session, and updates the card and the footer. No timer runs while there are no jobs.

import { setJobPattern } from "../../jobs/control.ts";
import {
  belongsToProject,
  findJobByIdOrName,
  findJobByQualifiedId,
  getQualifiedJobId,
  listActiveJobs,
} from "../../jobs/discovery.ts";
import {
  getRunningDirectory,
  hasMatched,
  isJobAlive,
  isUnreported,
  type Job,
  listActiveJobIds,
  listJobIds,
  listRunningJobIds,
  readJob,
  sortNewestFirst,
  tryReadJob,
} from "../../jobs/job.ts";

import { restartJobSupervisor } from "../../jobs/spawn-supervisor.ts";
import type { JobLaunch } from "../../jobs/start.ts";
import { JobStartQueue } from "../../jobs/start-queue.ts";
import { listMatchWakeIds } from "../../jobs/wakes.ts";
import { coalesceCalls } from "../../process/coalesce.ts";
import { formatCount } from "../../text/format.ts";
import { createDirectory } from "../../util/files.ts";
import { RESCAN_INTERVAL_MS, watchDirectory } from "../../util/watch-directory.ts";
import type { ActiveSession } from "../delivery/index.ts";
import { updateCardSection } from "../ui/card.ts";
import { JOB_CARD_OPTIONS } from "./card.ts";
import { ModelContext } from "./model-context.ts";
import { JobWakeSource } from "./wake-source.ts";

const UI_KEY = "jobs";
const MAX_SUGGESTED_IDS = 5;
const MAX_JOBS_SEARCHED_BY_NAME = 200;
/** Rendering is delayed so that simultaneous changes are drawn once, after any wake has been dispatched. */
const RENDER_DELAY_MS = 20;

export class SessionJobs {
  readonly session: ActiveSession;
  /**
   * Resolves when the IDs of existing jobs are loaded. The directory is listed once, because it grows with every job.
   */
  readonly loaded: Promise<void>;
  readonly modelContext = new ModelContext();
  readonly wakeSource: JobWakeSource;
  readonly #startQueue: JobStartQueue;
  readonly #ids = new Set<string>();
  readonly #running = new Map<string, Job>();
  #renderTimer: NodeJS.Timeout | undefined;
  #pollTimer: NodeJS.Timeout | undefined;
  #footer: string | undefined;

  constructor(session: ActiveSession) {
    const { directory: sessionDirectory, signal } = session;
    this.session = session;
    this.#startQueue = new JobStartQueue(sessionDirectory);
    createDirectory(getRunningDirectory(sessionDirectory));
    this.wakeSource = new JobWakeSource(session, this.modelContext);
    watchDirectory(getRunningDirectory(sessionDirectory), (id) => this.#refreshJob(id), signal);
    this.rescan();
    this.loaded = listJobIds(sessionDirectory).then(
      (ids) => ids.forEach((id) => void this.#ids.add(id)),
      session.reportError,
    );
    // A job that has matched `wake_on` may be a server that never exits, so it does not keep a headless run open.
    session.keepOpenWhile(() => this.running.some((job) => job.end || !hasMatched(job)));
  }

  /** The running jobs, oldest first. A finished job is included until its end wake is posted. */
  get running(): Job[] {
    return [...this.#running.values()].sort((a, b) => a.startedAt - b.startedAt);
  }

  /** Lists the IDs of running jobs and then of finished jobs, each group newest first. */
  listIds(): string[] {
    const ids = sortNewestFirst([...this.#ids]);
    return [...ids.filter((id) => this.#running.has(id)), ...ids.filter((id) => !this.#running.has(id))];
  }

  /** Returns undefined if the job does not exist or its record is corrupt. */
  tryRead(id: string): Job | undefined {
    return tryReadJob({ sessionDirectory: this.session.directory, id });
  }

  /** Lists the active jobs of the project's other sessions. Concurrent callers share one scan. */
  readonly listOtherSessionJobs = coalesceCalls(async (): Promise<Job[]> => {
    const { ctx, directory: sessionDirectory } = this.session;
    return (await listActiveJobs(sessionDirectory)).filter((job) => belongsToProject(job, ctx.cwd));
  });

  /** Returns true if this session started the job. Only that session receives or acknowledges the job's wakes. */
  isSessionJob(job: Job): boolean {
    return job.sessionDirectory === this.session.directory;
  }

  assertSessionJob(job: Job): void {
    if (this.isSessionJob(job)) return;
    throw new Error(`Job ${this.getDisplayId(job)} belongs to another session. This session can only read or stop it.`);
  }

  getDisplayId(job: Job): string {
    return this.isSessionJob(job) ? job.id : getQualifiedJobId(job);
  }

  /** Finds a job by ID (`j3` or `3`) or by name, preferring a running job to the latest one. Throws if none matches. */
  async find(input: string): Promise<Job> {
    const idOrName = input.trim();
    const job =
      readJob({ sessionDirectory: this.session.directory, id: idOrName.replace(/^j?/i, "j") }) ??
      this.tryRead(findJobByIdOrName(this.running, idOrName, ({ id }) => id)?.id ?? "") ??
      findJobByIdOrName(await this.listOtherSessionJobs(), idOrName) ??
      this.#findLatestByName(idOrName) ??
      this.#findInProjectByQualifiedId(idOrName);
    if (job) return job;
    const ids = this.listIds().slice(0, MAX_SUGGESTED_IDS).join(", ");
    const advice = ids ? `The latest IDs are ${ids}.` : "No job has been started.";
    throw new Error(`This session has no job ${JSON.stringify(idOrName.slice(0, 40))}. ${advice}`);
  }

  async start(launch: Omit<JobLaunch, "project">, signal?: AbortSignal): Promise<Job> {
    return this.add(await this.#startQueue.start({ ...launch, project: this.session.ctx.cwd }, signal));
  }

  /** Sets the pattern of a running job. If `wakeOn` is undefined, removes it and withdraws its undelivered matches. */
  setPattern(job: Job, wakeOn: string | undefined, repeat?: boolean): Job {
    this.assertSessionJob(job);
    const changedJob = setJobPattern(job, wakeOn, repeat);
    if (wakeOn === undefined) for (const wakeId of listMatchWakeIds(job)) this.session.withdrawWake(wakeId);
    this.#refreshJob(job.id);
    return changedJob;
  }

  add(job: Job): Job {
    this.#running.set(job.id, job);
    this.#ids.add(job.id);
    this.#scheduleRender();
    return job;
  }

  /** Rereads the running jobs in case `fs.watch` missed an event, and restarts the supervisor if necessary. */
  rescan(): void {
    for (const id of new Set([...listRunningJobIds(this.session.directory), ...this.#running.keys()]))
      this.#refreshJob(id);
    this.#scheduleRender();
    restartJobSupervisor(this.session.directory);
  }

  #findInProjectByQualifiedId(id: string): Job | undefined {
    const job = findJobByQualifiedId(id);
    return job && belongsToProject(job, this.session.ctx.cwd) ? job : undefined;
  }

  #findLatestByName(name: string): Job | undefined {
    const ids = this.listIds().slice(0, MAX_JOBS_SEARCHED_BY_NAME).values();
    return ids.map((id) => this.tryRead(id)).find((job) => job?.name === name);
  }

  #refreshJob(id: string): void {
    const ref = { sessionDirectory: this.session.directory, id };
    this.#running.delete(id);
    this.#ids.add(id);
    this.#scheduleRender();
    const job = isUnreported(ref) && this.session.runReportingErrors(() => readJob(ref));
    if (job) this.#running.set(id, job);
  }

  #scheduleRender(): void {
    this.#renderTimer ??= this.#schedule(RENDER_DELAY_MS, () => {
      this.#renderTimer = undefined;
      this.#render();
    });
  }

  #poll(): void {
    this.#pollTimer = undefined;
    this.rescan();
    this.session.pollMailbox().catch(this.session.reportError);
  }

  #render(): void {
    const { ui, mode } = this.session.ctx;
    const items = [...this.running, ...(mode === "tui" ? this.#listJobsWithOrphans() : [])];
    if (items.length > 0) this.#pollTimer ??= this.#schedule(RESCAN_INTERVAL_MS, () => this.#poll());
    const title = formatCount(items.length, "job");
    if (mode === "tui") updateCardSection(this.session, { key: UI_KEY, title, items, ...JOB_CARD_OPTIONS });
    const footer = items.length === 0 ? undefined : `⏵ ${title}`;
    if (footer !== this.#footer) ui.setStatus(UI_KEY, footer);
    this.#footer = footer;
  }

  /** Lists finished jobs that have orphan processes, which remain on the card. */
  #listJobsWithOrphans(): Job[] {
    const ids = listActiveJobIds(this.session.directory).filter((id) => !this.#running.has(id));
    return ids.flatMap((id) => this.tryRead(id) ?? []).filter(isJobAlive);
  }

  #schedule(delayMs: number, callback: () => void): NodeJS.Timeout {
    return setTimeout(() => this.session.signal.aborted || this.session.runReportingErrors(callback), delayMs).unref();
  }
}
