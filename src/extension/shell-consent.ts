// An extension that replaces bash may confine commands to a sandbox or another host. Jobs and watches would bypass
// that confinement, so they require the consent of the user.
import { dirname, join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import * as v from "valibot";
import { formatSingleLine } from "../text/sanitize.ts";
import { createDirectory } from "../util/files.ts";
import { getAgentDirectory } from "../util/paths.ts";
import { appendRecord, readJournal } from "../util/records.ts";

const Consent = v.object({ version: v.literal(1), extension: v.string() });

/** Open and declined dialogs, by session and extension. A refusal is not stored, because Escape also causes one. */
const answers = new Map<string, Promise<boolean>>();

/** Throws unless the user allows jobs and watches to bypass `extension`. Asks if no consent is stored. */
export async function requireConsent(extension: string, ctx: ExtensionContext, signal?: AbortSignal): Promise<void> {
  const file = join(getAgentDirectory(), "nightjar/shell-consent.jsonl");
  if (readJournal(file, Consent).some((consent) => consent.extension === extension)) return;
  const cause = `The extension ${formatSingleLine(extension, 300)} replaces pi's bash, and jobs and watches would bypass it`;
  if (!ctx.hasUI) throw new Error(`${cause}. Use bash. The user can allow them by starting one in an interactive pi.`);

  const key = `${ctx.sessionManager.getSessionId()} ${extension}`;
  const askUser = async (): Promise<boolean> => {
    const question = `${cause}: they run directly on this machine, outside any sandbox. Your consent is stored in ${file}.`;
    const allowed = await ctx.ui.confirm("Allow jobs and watches?", question, { signal });
    if (allowed || signal?.aborted) answers.delete(key);
    if (!allowed) return false;
    createDirectory(dirname(file));
    appendRecord(file, { version: 1, extension });
    return true;
  };
  const answer = answers.get(key) ?? askUser();
  answers.set(key, answer);
  if (!(await answer)) throw new Error(`${cause}. The user has not allowed that, so use bash.`);
}
