import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getWatchTitle } from "../../until/format.ts";
import { parseRepeatCommand, parseUntilCommand } from "../../until/slash-arguments.ts";
import { formatTelemetrySummary, recordAction } from "../../until/telemetry.ts";
import { isFinished, type Watch } from "../../until/watch.ts";
import { createCommandHandler, createCompleter } from "../ui/commands.ts";
import { showPanel } from "../ui/panel-screen.ts";
import { createWatchPanel } from "./panel.ts";
import { endWatchForUser, resumeWatchesForUser, type SessionWatches, startWatchForUser } from "./user-actions.ts";

interface Command {
  description: string;
  run(context: SessionWatches, args: string, ctx: ExtensionContext): Promise<string | undefined>;
  /** Selects the watches whose IDs are offered as argument completions. */
  completionFilter?(watch: Watch): boolean;
}

/** The commands by action. `start` is registered as /until, and the others as /until-<action>. */
const COMMANDS: Record<string, Command> = {
  start: {
    description: "Wake the agent when a shell condition exits 0",
    run: (context, args, { cwd }) => startWatchForUser(context, parseUntilCommand(args, cwd)),
  },
  repeat: {
    description: "Give the agent an instruction every 5m, at 9:00, or by cron",
    run: (context, args, { cwd }) => startWatchForUser(context, parseRepeatCommand(args, cwd)),
  },
  list: {
    description: "Show this session's watches",
    run: async (context, _, ctx) => void (await showPanel(ctx, createWatchPanel(context))),
  },
  complete: {
    description: "Mark a recurrence as completed",
    run: (context, id) => endWatchForUser(context, id, "completed"),
    completionFilter: (watch) => !isFinished(watch) && watch.definition.kind === "recurring",
  },
  cancel: {
    description: "Cancel a watch",
    run: (context, id) => endWatchForUser(context, id, "cancelled"),
    completionFilter: (watch) => !isFinished(watch),
  },
  resume: { description: "Resume the watches that were paused by a quit or crash", run: resumeWatchesForUser },
  stats: { description: "Summarize the local telemetry of watches", run: formatTelemetrySummary },
};

export function registerCommands(pi: ExtensionAPI, getSessionWatches: () => Promise<SessionWatches>): void {
  for (const [action, { description, run, completionFilter }] of Object.entries(COMMANDS)) {
    pi.registerCommand(action === "start" ? "until" : `until-${action}`, {
      description,
      handler: createCommandHandler(async (args, ctx) => {
        recordAction(action, "command");
        return run(await getSessionWatches(), args, ctx);
      }),
      getArgumentCompletions:
        completionFilter &&
        createCompleter(async (words) => {
          const views = words.length === 0 ? await (await getSessionWatches()).watches.listCurrent() : [];
          return views.flatMap(({ watch }) =>
            completionFilter(watch) ? { value: watch.id, description: getWatchTitle(watch) } : [],
          );
        }),
    });
  }
}
