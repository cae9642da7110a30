// Posts each feature's context message on session lifecycle events, and removes expired session directories.
import { closeSync, openSync, readSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { readJobSettings } from "../../jobs/settings.ts";
import { getSessionDirectory } from "../../session/directory.ts";
import type { LifecycleEvent, SessionFeature } from "../../session/feature.ts";
import { removeOldSessions, removeUnusedSession } from "../../session/retention.ts";
import { ignoreNotFound } from "../../util/errors.ts";
import type { ActiveSession } from "./active-session.ts";

/** Cleanup is delayed so that it does not slow down start-up. */
const CLEANUP_DELAY_MS = 200;
const MAX_HEADER_BYTES = 16 * 1024;

export async function startSessionMaintenance(session: ActiveSession, features: SessionFeature[]): Promise<void> {
  const { pi, ctx, directory } = session;
  const postContextMessages = async (event: LifecycleEvent): Promise<void> => {
    for (const feature of features) {
      try {
        session.postContextMessage(await feature.buildContextMessage?.(event));
      } catch (error) {
        session.reportError(error);
      }
    }
  };
  const removeExpiredSessions = async (): Promise<void> =>
    removeOldSessions(features, (await readJobSettings()).keepDays);

  if (session.reason === "startup")
    setTimeout(() => removeExpiredSessions().catch(session.reportError), CLEANUP_DELAY_MS).unref();
  // Registered after the features' handlers, so that it runs once they have written their final state.
  pi.on("session_shutdown", ({ reason }) =>
    reason === "reload" ? undefined : removeUnusedSession(features, directory),
  );
  session.on("session_tree", () => postContextMessages({ kind: "navigated", since: getLastRequestTime(ctx) }));
  session.on("session_compact", () => postContextMessages({ kind: "compacted" }));

  const parentId = session.isFirstOpening && readParentSessionId(ctx);
  if (parentId)
    await postContextMessages({
      kind: "forked",
      parentDirectory: getSessionDirectory(parentId),
      since: getLastRequestTime(ctx),
    });
  await postContextMessages({ kind: "opened" });
}

/** Returns the time of the last model request on the current branch, or 0 if there was none. */
function getLastRequestTime(ctx: ExtensionContext): number {
  const entry = ctx.sessionManager
    .getBranch()
    .findLast((entry) => entry.type === "message" && entry.message.role === "assistant");
  return entry?.type === "message" ? entry.message.timestamp : 0;
}

function readParentSessionId(ctx: ExtensionContext): string | undefined {
  const path = ctx.sessionManager.getHeader()?.parentSession;
  const descriptor = path ? ignoreNotFound(() => openSync(path, "r")) : undefined;
  if (descriptor === undefined) return undefined;
  try {
    const buffer = Buffer.alloc(MAX_HEADER_BYTES);
    const [header = ""] = buffer.toString("utf8", 0, readSync(descriptor, buffer)).split("\n", 1);
    return JSON.parse(header).id;
  } finally {
    closeSync(descriptor);
  }
}
