// pi clears the screen when it leaves a session, so the notice about cancelled watches is shown in the next session.
import { formatCount, formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getWatchTitle } from "../../until/format.ts";
import type { Watch } from "../../until/watch.ts";
import type { ActiveSession } from "../delivery/index.ts";
import { showText } from "../ui/commands.ts";

const MAX_NAMED_WATCHES = 5;
const MAX_TITLE_CHARS = 40;

/** The notice is stored on `globalThis`, because the next session may load a new instance of this module. */
const NOTICE_KEY: unique symbol = Symbol.for("pi-nightjar.cancelled-notice");
const globalState = globalThis as { [NOTICE_KEY]?: string };

export function saveCancelledNotice(cancelled: Watch[]): void {
  if (cancelled.length === 0) return;
  const names = cancelled.map((watch) => `"${formatSingleLine(getWatchTitle(watch), MAX_TITLE_CHARS)}"`);
  const count = formatCount(cancelled.length, "watch", "watches");
  globalState[NOTICE_KEY] =
    `Leaving the previous session cancelled its ${count}: ${formatPathList(names, MAX_NAMED_WATCHES)}.`;
}

export function showCancelledNotice({ ctx, reason }: ActiveSession): void {
  const text = globalState[NOTICE_KEY];
  if (!text || reason === "startup" || reason === "reload") return;
  globalState[NOTICE_KEY] = undefined;
  showText(ctx, text, "warning");
}
