// Converts wakes to the messages that pi records, and reads the wake ids back from recorded messages.
import { LIMITS } from "../util/limits.ts";
import type { Wake } from "./mailbox.ts";

/** The `customType` of job results and `pi-wake` messages. */
export const WAKE_MESSAGE_TYPE = "pi-wake";
const MAX_GROUP_CHARS = 20_000;

export interface WakeMessage {
  customType: string;
  content: string;
  display: boolean;
  details: { wakeIds: string[] } & Record<string, unknown>;
}

/** A single wake, or several duplicates that are delivered as one text. */
export interface WakeGroup {
  wakeIds: string[];
  customType: string;
  content: string;
  /** One element for each distinct text that `content` includes. */
  details: Record<string, unknown>[];
}

/**
 * Merges duplicate wakes into a text that has each distinct content once, with its count. If that exceeds
 * `MAX_GROUP_CHARS`, the first and the latest contents are included, and the text refers to `archiveDirectory`.
 */
export function groupWakes(wakes: [Wake, ...Wake[]], archiveDirectory: string, warning?: string): WakeGroup {
  const variants = [...Map.groupBy(wakes, ({ content }) => content)].map(([content, identical]) => ({
    content: identical.length > 1 ? `${content}\n(Received ${identical.length} times.)` : content,
    details: identical.at(-1)?.details ?? {},
  }));
  const latestVariants = takeWithinLimit(variants.slice(1).reverse(), MAX_GROUP_CHARS).reverse();
  const included = [...variants.slice(0, 1), ...latestVariants];
  const paragraphs = included.map(({ content }) => content);
  const omittedCount = variants.length - included.length;
  if (omittedCount > 0) {
    const omission = `(Omitted: ${omittedCount} that differ only in their numbers. Each is a file in ${archiveDirectory}.)`;
    paragraphs.splice(1, 0, omission);
  }
  if (variants.length > 1) paragraphs.push(`(This event occurred ${wakes.length} times in total.)`);
  if (warning) paragraphs.push(warning);
  return {
    wakeIds: wakes.map(({ id }) => id),
    customType: wakes[0].customType,
    content: paragraphs.join("\n\n"),
    details: included.map(({ details }) => details),
  };
}

/** Builds the message for one group. It has the details of the group's latest wake. */
export function buildSingleMessage({ wakeIds, customType, content, details }: WakeGroup): WakeMessage {
  return { customType, content, display: true, details: { ...details.at(-1), wakeIds } };
}

/**
 * Builds one message from the first of `groups` and as many groups of the same `customType` as the size limit allows.
 * `details.wakes` holds the details of each.
 */
export function buildBatchMessage(groups: WakeGroup[]): WakeMessage | undefined {
  const customType = groups[0]?.customType;
  if (customType === undefined) return undefined;
  const groupsOfType = groups.filter((group) => group.customType === customType);
  const batch = takeWithinLimit(groupsOfType, LIMITS.wakeBatchChars);
  const wakes = batch.flatMap(({ wakeIds, details }) =>
    wakeIds.length > details.length ? [...details, { title: `Received ${wakeIds.length} times` }] : details,
  );
  const content = batch.map((group) => group.content).join("\n\n");
  return { customType, content, display: true, details: { wakeIds: batch.flatMap(({ wakeIds }) => wakeIds), wakes } };
}

/** Returns the leading items whose contents total at most `maxChars`. The first item is always included. */
function takeWithinLimit<Item extends { content: string }>(items: Item[], maxChars: number): Item[] {
  let totalChars = 0;
  return items.filter(({ content }, index) => {
    totalChars += content.length;
    return index === 0 || totalChars <= maxChars;
  });
}

/**
 * Adds the ids of the wakes that a tool result replaces to the result's `details`. pi stores both in one write, so a
 * crash cannot record one without the other.
 */
export function attachWakeIds<Details extends object>(details: Details, wakeIds: string[]): Details {
  return wakeIds.length > 0 ? { ...details, wakeIds } : details;
}

/** Returns the wake ids in a recorded message's `details`. Messages of other extensions have none. */
export function getWakeIds(details: unknown): string[] {
  const ids = (details as Partial<WakeMessage["details"]> | null | undefined)?.wakeIds;
  return Array.isArray(ids) ? ids : [];
}
