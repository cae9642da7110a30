// Lets other extensions queue a wake through this package's dispatcher, so that the turns they start do not conflict.
import { hash } from "node:crypto";
import * as v from "valibot";
import { generateId } from "../../process/environment-markers.ts";
import { LIMITS } from "../../util/limits.ts";
import { listPendingWakeIds } from "../../wake/mailbox.ts";
import type { ActiveSession } from "../delivery/index.ts";

const CHANNEL = "pi-until:follow-up";

const NonBlankString = v.pipe(v.string(), v.regex(/\S/));
const FollowUpRequest = v.object({
  version: v.literal(1),
  source: NonBlankString,
  id: NonBlankString,
  customType: NonBlankString,
  content: v.pipe(NonBlankString, v.maxLength(LIMITS.followUpChars)),
  details: v.optional(v.unknown()),
  accept: v.function(),
});

/**
 * Listens for follow-up requests. If a request's `accept` is not called, the sender must deliver the message itself.
 */
export function acceptFollowUps(session: ActiveSession): void {
  const unsubscribe = session.pi.events.on(CHANNEL, (data) => {
    const request = v.safeParse(FollowUpRequest, data);
    if (!request.success || !session.holdsSessionLock) return;
    try {
      queueFollowUp(session, request.output);
    } catch (error) {
      return session.reportError(error);
    }
    request.output.accept.call(data);
  });
  session.signal.addEventListener("abort", unsubscribe);
}

function queueFollowUp(session: ActiveSession, request: v.InferOutput<typeof FollowUpRequest>): void {
  const { source, id, customType, content, details } = request;
  const key = `follow-up-${hash("sha256", JSON.stringify([source, id]))}`;
  if (listPendingWakeIds(session.directory).some((pending) => pending.startsWith(key))) return;
  // The sender may reuse its ID after delivery, but a wake ID can be used only once, so add a random suffix.
  const followUpId = `${key}-${generateId()}`;
  session.postWake({
    id: followUpId,
    customType,
    content,
    details: { followUpId, receipt: details },
    urgency: "afterRun",
  });
}
