import { generateId } from "../process/environment-markers.ts";
import type { ContextMessage } from "../session/feature.ts";
import { formatCodeBlock } from "../text/fence.ts";
import { formatSingleLine } from "../text/sanitize.ts";
import type { Wake } from "./mailbox.ts";

export const CONTEXT_MESSAGE_TYPE = "pi-wake-note";
const NOTICE_LABEL = "[Automatic notice, not from the user]";
const MAX_HEADLINE_CHARS = 2000;
const MAX_PREVIEW_CHARS = 160;
/** A hexadecimal or decimal number. Group 1 matches if another program's output presents it as an exit code. */
const NUMBER_PATTERN = /0x[\da-f]+|(with code )?\d+(?:[.,]\d+)*/gi;

/**
 * Formats the content of a wake. The model receives a wake as a user message, so a label states that it is automatic.
 * `headline` is kept on one line and `output` inside a code block, so that neither can imitate another message.
 */
export function formatSystemNotice(headline: string, output = ""): string {
  const firstLine = `${NOTICE_LABEL} ${formatSingleLine(headline, MAX_HEADLINE_CHARS)}`;
  return output === "" ? firstLine : `${firstLine}\n${formatCodeBlock(output, "output")}`;
}

/** Formats `headline` and `output` as one short line for the user. See `Wake.preview`. */
export function formatPreview(headline: string, output = ""): string {
  return formatSingleLine(`${headline}\n${output}`, MAX_PREVIEW_CHARS);
}

/** Converts a context message to a wake that starts no turn. */
export function createQuietWake({ headline: title, lines, id = generateId() }: ContextMessage): Wake {
  const output = lines.join("\n");
  return {
    id: `note-${id}`,
    customType: CONTEXT_MESSAGE_TYPE,
    content: formatSystemNotice(title, output),
    preview: formatPreview(title, output),
    details: { title, output },
    urgency: "quiet",
  };
}

/**
 * Returns the key by which the throttle detects duplicates. Texts that differ only in their numbers have the same key.
 * `exitCode` is part of the key, so that a success after repeated failures is not a duplicate.
 */
export function computeDedupeKey(text: string, exitCode?: number | null): string {
  const key = text.replace(NUMBER_PATTERN, (number, exitCodePrefix) => (exitCodePrefix ? number : "#"));
  return typeof exitCode === "number" ? `${key}\0${exitCode}` : key;
}
