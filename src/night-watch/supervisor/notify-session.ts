// Posts a wake to the mailbox of the session that started a task when the task ends.

import { getSessionDirectory } from "../../session/directory.ts";
import { formatSingleLine, sanitizeText } from "../../text/sanitize.ts";
import { truncateMiddle } from "../../text/truncate.ts";
import { postWake, withdrawWake } from "../../wake/mailbox.ts";
import { formatSystemNotice } from "../../wake/system-message.ts";
import { suggestNextCommands } from "../report/next-steps.ts";
import { formatEndSentences } from "../report/status.ts";
import type { TaskView } from "../report/task-view.ts";
import { type EndState, getEndState, type Manifest } from "../state/manifest.ts";

export const END_MESSAGE = "night-watch";
const REPORT_CHARS = 2000;
const OUTCOME_CHARS = 1400;

export type EndDetails = { slug: string; state: EndState; reason: string; cautions?: string[] };

/**
 * Returns the pi session in which this process runs, if any. The end wake starts a turn unless the user started the
 * task with a slash command.
 */
export function getCurrentSession(isSlashCommand: boolean): Manifest["owner"] {
  const session = process.env.PI_SESSION_ID;
  return session ? { mailbox: getSessionDirectory(session), wake: !isSlashCommand } : undefined;
}

/** Idempotent: the wake id is the same for each call in one run of the task. */
export function postEndWake(view: TaskView): void {
  const { manifest, warnings, rounds } = view;
  const { owner: recipient, slug } = manifest;
  const end = getEndState(manifest);
  if (!recipient || !end) return;
  const headline = [
    formatSingleLine(`Night-watch task ${formatEndSentences(view).join(" ")}`, OUTCOME_CHARS),
    `Next steps: ${suggestNextCommands(view).join("; ")}.`,
    `Tell the user${warnings.length > 0 ? ", with every warning" : ""}. Resume or merge only if they ask.`,
  ];
  const report = sanitizeText(truncateMiddle(rounds.findLast(({ report }) => report)?.report ?? "", REPORT_CHARS));
  postWake(recipient.mailbox, {
    id: getEndWakeId(manifest),
    customType: END_MESSAGE,
    content: formatSystemNotice(headline.join(" "), report && `The worker's last report:\n${report}`),
    details: { slug, state: end.outcome, reason: end.reason, cautions: warnings } satisfies EndDetails,
    urgency: recipient.wake ? "afterRun" : "quiet",
  });
}

/** Withdraws the end wake if the recipient session has just received the outcome from a foreground command. */
export function acknowledgeEndWake(manifest: Manifest): void {
  const { owner: recipient } = manifest;
  const inForeground = !process.env.PI_WAKE_JOB_ID;
  if (recipient?.wake && inForeground && recipient.mailbox === getCurrentSession(false)?.mailbox)
    withdrawWake(recipient.mailbox, getEndWakeId(manifest));
}

function getEndWakeId({ id, shift }: Manifest): string {
  return `task-${id}-${shift.n}`;
}
