// Registers the `until` tool and commands, and creates a watch manager for each session.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { runCheck } from "../../until/check.ts";
import { buildLifecycleMessage, buildMessageForEvent } from "../../until/lifecycle-messages.ts";
import { hasOpenWatches } from "../../until/store.ts";
import { getEarliestWakeTime } from "../../until/watch.ts";
import { WatchManager } from "../../until/watch-manager.ts";
import { HOST_ADVICE } from "../delivery/hosts.ts";
import type { ActiveSession, Delivery } from "../delivery/index.ts";
import { getShellSetup } from "../shell-access.ts";
import { showText } from "../ui/commands.ts";
import { saveCancelledNotice, showCancelledNotice } from "./cancelled-notice.ts";
import { registerCommands } from "./commands.ts";
import { WatchDisplay } from "./display.ts";
import { acceptFollowUps } from "./follow-ups.ts";
import { registerTool } from "./tool.ts";

export function registerUntil(pi: ExtensionAPI, delivery: Delivery): void {
  let watches: WatchManager;
  const getSessionWatches = async (): Promise<{ session: ActiveSession; watches: WatchManager }> => {
    const session = delivery.getSession();
    await watches.synchronize();
    return { session, watches };
  };

  delivery.onSession((session) => {
    watches = createWatchManager(session);
    showCancelledNotice(session);
    acceptFollowUps(session);
    return watches.synchronize();
  });
  delivery.addFeature({
    hasPendingWork: hasOpenWatches,
    willWake: () => watches.listRunning().length > 0,
    getEarliestWakeTime: () => Math.min(...watches.listRunning().map(({ watch }) => getEarliestWakeTime(watch))),
    buildContextMessage: (event) => buildMessageForEvent(watches, event, delivery.getSession().reportError),
  });
  registerTool(pi, getSessionWatches);
  registerCommands(pi, getSessionWatches);
}

function createWatchManager(session: ActiveSession): WatchManager {
  const { pi, ctx } = session;
  const display = new WatchDisplay(session, () => watches.listLoaded());
  const watches: WatchManager = new WatchManager({
    session,
    getUnavailableReason(): string | undefined {
      const advice = session.holdsSessionLock ? `Wait in bash instead. ${HOST_ADVICE}` : "Use the other pi process.";
      return (
        session.wakesUnavailableReason &&
        `${session.wakesUnavailableReason} This pi process therefore cannot run watches. ${advice}`
      );
    },
    runCheck: async (id, condition, signal) => runCheck(id, condition, getShellSetup(pi, ctx), signal),
    notify: (text, isSuccess) => showText(ctx, text, isSuccess ? "info" : "warning"),
    onChange: () => display.scheduleRefresh(),
  });
  session.onWake((id, stage) => watches.onWake(id, stage));
  session.keepOpenWhile(() => watches.listRunning().some(({ watch }) => watch.definition.kind !== "recurring"));
  session.onClose(async (reason) => {
    const cancelled = await watches.close(reason === "reload" || reason === "quit" ? reason : "left");
    if (watches.listLoaded().length > 0) display.refresh();
    session.postContextMessage(buildLifecycleMessage("left", cancelled));
    saveCancelledNotice(cancelled);
  });
  return watches;
}
