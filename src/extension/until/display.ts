// Publishes the running and paused watches to the card above the editor, and the running ones to other extensions.
import { formatCount } from "../../text/format.ts";
import { buildWatchEventEntry, type WatchView } from "../../until/format.ts";
import type { ActiveSession } from "../delivery/index.ts";
import { updateCardSection } from "../ui/card.ts";
import { buildWatchRow } from "./rows.ts";

const CHANNEL = "pi-until:watches";

export class WatchDisplay {
  readonly #session: ActiveSession;
  readonly #listWatches: () => WatchView[];
  #lastEmittedJson = "[]";
  #scheduledRefresh: NodeJS.Immediate | undefined;

  constructor(session: ActiveSession, listWatches: () => WatchView[]) {
    this.#session = session;
    this.#listWatches = listWatches;
  }

  /** Schedules a refresh. Calls within one event loop iteration are coalesced. */
  scheduleRefresh(): void {
    this.#scheduledRefresh ??= setImmediate(() => this.refresh());
  }

  refresh(): void {
    clearImmediate(this.#scheduledRefresh);
    this.#scheduledRefresh = undefined;
    const views = this.#listWatches();
    const running = views.filter(({ phase }) => phase !== undefined);
    const paused = views.filter(({ watch }) => watch.status === "paused");
    this.#session.runReportingErrors(() => {
      this.#emitWatchList(running);
      this.#showCard(running, paused);
    });
  }

  #emitWatchList(running: WatchView[]): void {
    const list = running.map(buildWatchEventEntry);
    const json = JSON.stringify(list);
    if (json === this.#lastEmittedJson) return;
    this.#lastEmittedJson = json;
    this.#session.pi.events.emit(CHANNEL, list);
  }

  #showCard(running: WatchView[], paused: WatchView[]): void {
    const items = [...running, ...paused];
    const count = formatCount(items.length, "watch", "watches");
    updateCardSection(this.#session, {
      key: "pi-until",
      title: paused.length === 0 ? count : `${count} (${paused.length} paused)`,
      command: paused.length > 0 ? "/until-resume · /until-list" : "/until-list",
      items,
      needsAttention: ({ watch }) => watch.status === "paused" || watch.firstError !== undefined,
      buildRow(view, isLive) {
        // An RPC client receives only the rows, not the frame that names the command, so the hint goes in the row.
        const hint = !isLive && view.watch.status === "paused" ? "/until-resume restarts it" : undefined;
        return { ...buildWatchRow(view, isLive), detail: hint, problem: view.watch.firstError };
      },
    });
  }
}
