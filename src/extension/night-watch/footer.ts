// Shows this project's unfinished tasks in the footer, and restarts a supervisor that has exited. No timer runs while
// there are no unfinished tasks.

import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { TaskDirectory, TaskProgress } from "../../night-watch/state/directory.ts";
import { listProjectTasks } from "../../night-watch/state/discovery.ts";
import { formatCost } from "../../night-watch/state/usage.ts";
import { ensureTaskSupervisor } from "../../night-watch/supervisor/ensure-supervisor.ts";
import { watchDirectory } from "../../util/watch-directory.ts";
import type { ActiveSession, Delivery } from "../delivery/index.ts";

const STATUS_KEY = "night-watch";
const REFRESH_MS = 1000;
const MIN_RESTART_INTERVAL_MS = 10_000;

/** Returns a function that rescans the project for new tasks. */
export function registerFooter(pi: ExtensionAPI, delivery: Delivery): () => void {
  let footer: Footer | undefined;
  const rescan = (): void => footer?.rescan();
  delivery.onSession((session) => {
    footer = session.headless ? undefined : new Footer(session);
    rescan();
  });
  delivery.addFeature({ willWake: () => Boolean(footer?.unfinishedTasks.length) });
  pi.on("tool_execution_end", ({ toolName }) => (toolName === "bash" ? rescan() : undefined));
  return rescan;
}

class Footer {
  unfinishedTasks: TaskDirectory[] = [];
  readonly #session: ActiveSession;
  readonly #project: string;
  readonly #restartedAt = new Map<string, number>();
  #isWatching = false;
  #statusText = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(session: ActiveSession) {
    this.#session = session;
    this.#project = realpathSync(session.ctx.cwd);
    session.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  rescan(): void {
    this.#session.runReportingErrors(() => {
      const tasks = listProjectTasks(this.#project);
      this.unfinishedTasks = tasks.filter((task) => task.hasProgressFile());
      if (this.#isWatching || !tasks[0]) return;
      this.#isWatching = true;
      watchDirectory(dirname(tasks[0].path), () => this.rescan(), this.#session.signal);
    });
    this.#refresh();
  }

  #refresh(): void {
    clearTimeout(this.#timer);
    if (this.#session.signal.aborted) return;
    this.unfinishedTasks = this.unfinishedTasks.filter((task) => task.hasProgressFile());
    const texts = this.unfinishedTasks.flatMap((task) => {
      this.#session.runReportingErrors(() => this.#restartSupervisor(task));
      const progress = task.readProgress();
      return progress ? formatFooterEntry(task.slug, progress) : [];
    });
    const text = texts.join("  ");
    if (text !== this.#statusText) this.#session.ctx.ui.setStatus(STATUS_KEY, text || undefined);
    this.#statusText = text;
    if (this.unfinishedTasks.length > 0) this.#timer = setTimeout(() => this.#refresh(), REFRESH_MS).unref();
  }

  #restartSupervisor(task: TaskDirectory): void {
    if (task.getSupervisor() || Date.now() - (this.#restartedAt.get(task.path) ?? 0) < MIN_RESTART_INTERVAL_MS) return;
    this.#restartedAt.set(task.path, Date.now());
    ensureTaskSupervisor(task);
  }
}

function formatFooterEntry(slug: string, { round, maxRounds, plan, usage, phase }: TaskProgress): string {
  const phaseSuffix = phase === "backoff" ? " · backing off" : phase === "waiting" ? " · waiting" : "";
  const progress = plan ? `${plan.acceptedCount}/${plan.itemCount} items` : `round ${round}/${maxRounds}`;
  return `☾ ${slug} · ${progress} · ${formatCost(usage.costUsd)}${phaseSuffix}`;
}
