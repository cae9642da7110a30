// /watch runs the `night-watch` executable, so that both behave identically and no subcommand blocks pi's process.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { SUBCOMMANDS } from "../../cli/night-watch/subcommands.ts";
import { END_MESSAGE, type EndDetails } from "../../night-watch/supervisor/notify-session.ts";
import { getErrorMessage } from "../../util/errors.ts";
import type { Delivery } from "../delivery/index.ts";
import { type CompletionItem, createCommandHandler, createCompleter, showText } from "../ui/commands.ts";
import { createMessageRenderer } from "../ui/transcript.ts";
import { getStateLabel, listSessionTasks, openTaskPanel } from "./panel.ts";
import { runSubcommand } from "./run-subcommand.ts";

const SUBCOMMANDS_WITHOUT_SLUG = ["start", "list", "doctor", "schedule"];

export function registerWatchCommand(pi: ExtensionAPI, delivery: Delivery, rescan: () => void): void {
  const listSlugs = (): string[] => listSessionTasks(delivery.getSession()).map(({ slug }) => slug);
  const listCompletions = ([subcommand, ...rest]: string[]): CompletionItem[] => {
    if (subcommand === undefined)
      return Object.entries(SUBCOMMANDS).map(([value, description]) => ({ value, description }));
    return rest.length > 0 || SUBCOMMANDS_WITHOUT_SLUG.includes(subcommand)
      ? []
      : listSlugs().map((value) => ({ value }));
  };

  pi.registerCommand("watch", {
    description: "Night watch: run a goal to a verified end",
    getArgumentCompletions: createCompleter(listCompletions),
    handler: createCommandHandler(async (line, ctx) => {
      const session = delivery.getSession();
      const [, slug] = /^(?:follow\b\s*)?(\S*)$/.exec(line) ?? [];
      const isLiveView = slug !== undefined && !(slug in SUBCOMMANDS) && (slug === "" || listSlugs().includes(slug));
      if (isLiveView && ctx.mode === "tui") return void (await openTaskPanel(session, slug || undefined));
      const running = runSubcommand(session, isLiveView ? slug : line).finally(rescan);
      if (!ctx.hasUI || !/^(wait|merge)\b|\s--wait\b/.test(line)) return running;
      // A task or a merge queue can run for hours, so wait in the background and keep pi responsive.
      const show = (text: string, level?: "error"): void =>
        session.signal.aborted ? undefined : showText(ctx, text, level);
      running.then(show, (error) => show(getErrorMessage(error), "error"));
      const activity = line.startsWith("merge") ? "The merge is running" : "Waiting for the task";
      return `${activity} in the background. Its outcome will be shown here.`;
    }),
  });

  pi.registerMessageRenderer(
    END_MESSAGE,
    createMessageRenderer<EndDetails>(({ slug, state, reason, cautions: warnings = [] }) => {
      const { tone, text } = getStateLabel(state, warnings);
      return {
        rows: [{ tone, title: `${slug}: ${text}`, note: `/watch report ${slug}` }],
        preview: [...warnings, reason].join("\n"),
      };
    }),
  );
}
