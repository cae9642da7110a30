import { formatFullLocalTime } from "../../text/local-time.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { formatWatchDetails, getWatchTitle, type WatchView } from "../../until/format.ts";
import { isFinished } from "../../until/watch.ts";
import type { Panel } from "../ui/panel.ts";
import { buildWatchRow } from "./rows.ts";
import { endWatchForUser, resumeWatchesForUser, type SessionWatches } from "./user-actions.ts";

const MAX_TITLE_CHARS = 60;
const CAPTIONS = { until: "shell watch", reminder: "reminder", recurring: "recurrence" };

export function createWatchPanel(context: SessionWatches): Panel<WatchView & { id: string }> {
  return {
    title: "Watches",
    emptyMessage: "No watches in this session. Start one with /until <shell condition>.",
    listItems: async () => (await context.watches.listAll()).map((view) => ({ ...view, id: view.watch.id })),
    formatSummary(items): string {
      const groups = Map.groupBy(items, ({ watch }) => (isFinished(watch) ? "finished" : watch.status));
      return [...groups].map(([state, { length }]) => `${length} ${state}`).join(" · ");
    },
    buildRow: (view) => buildWatchRow(view),
    getText: ({ watch }) => ({
      text: formatWatchDetails(watch, formatFullLocalTime),
      caption: CAPTIONS[watch.definition.kind],
    }),
    actions: [
      {
        key: "x",
        label: "cancel",
        appliesTo: ({ watch }) => !isFinished(watch),
        formatConfirmation: ({ watch }) => `Cancel ${formatSingleLine(getWatchTitle(watch), MAX_TITLE_CHARS)}?`,
        run: ({ id }) => endWatchForUser(context, id, "cancelled"),
      },
      {
        key: "c",
        label: "complete",
        appliesTo: ({ watch }) => !isFinished(watch) && watch.definition.kind === "recurring",
        formatConfirmation: ({ watch }) =>
          `Mark ${formatSingleLine(getWatchTitle(watch), MAX_TITLE_CHARS)} as completed?`,
        run: ({ id }) => endWatchForUser(context, id, "completed"),
      },
      {
        key: "r",
        label: "resume all",
        appliesTo: ({ watch }) => watch.status === "paused",
        run: () => resumeWatchesForUser(context),
      },
    ],
  };
}
