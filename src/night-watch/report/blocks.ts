// The format-independent blocks of a report. Each builder returns an empty array if its input is empty.

import { formatExitStatus } from "../../process/exit-status.ts";
import { readPatch, type SnapshotRange } from "../git/diff.ts";
import type { ScriptResult } from "../state/rounds.ts";
import type { Bar } from "./metric-chart.ts";

const MAX_LIST_ITEMS = 100;

/**
 * Headings, labels and table headers contain only text that this package generates. All other fields may contain
 * untrusted text from a model, a command or a file name, and must be escaped.
 */
export type Block =
  | { kind: "heading"; text: string; state?: string }
  /** The first line of a change's description. */
  | { kind: "subject"; text: string }
  /** Markdown, of which paragraphs, lists and code are rendered. */
  | { kind: "prose"; label?: string; text: string; maxChars?: number }
  /** Sentences, which may contain code spans. */
  | { kind: "points" | "warnings"; items: string[] }
  /** Verbatim text. */
  | { kind: "text"; label?: string; text: string }
  /** Verbatim names, such as paths or commands. */
  | { kind: "list"; label?: string; items: string[] }
  | { kind: "folded"; label: string; text: string; isDiff?: boolean; isOpen?: boolean }
  /** A table of "totals" has numbers, and their sums in its last row. */
  | { kind: "table"; layout: "records" | "totals"; header: string[]; rows: TableCell[][] }
  | { kind: "chart"; bars: Bar[] }
  | { kind: "timeline"; events: TimelineEvent[] };

/** A string may contain code spans. A badge is a word or a number that this package generates. */
export type TableCell = string | { badge: string } | { slug: string; subject: string };

export interface TimelineEvent {
  at: number;
  title: string;
  state?: string;
  detail: string;
}

export function buildSection(title: string, blocks: Block[]): Block[] {
  return blocks.length > 0 ? [{ kind: "heading", text: title }, ...blocks] : [];
}

export function buildTextBlock(text: string | undefined, label?: string): Block[] {
  return text ? [{ kind: "text", label, text }] : [];
}

export function buildProseBlock(
  text: string | false | undefined,
  options: { label?: string; maxChars?: number } = {},
): Block[] {
  return text ? [{ kind: "prose", text, ...options }] : [];
}

export function buildPointsBlock(items: string[]): Block[] {
  return items.length > 0 ? [{ kind: "points", items: limitItems(items, MAX_LIST_ITEMS, items.length) }] : [];
}

/** `totalCount` exceeds the length of `items` if they are only the first of a longer list. */
export function buildListBlock(
  items: string[],
  label?: string,
  maxCount = MAX_LIST_ITEMS,
  totalCount = items.length,
): Block[] {
  return items.length > 0 ? [{ kind: "list", label, items: limitItems(items, maxCount, totalCount) }] : [];
}

function limitItems(items: string[], maxCount: number, totalCount: number): string[] {
  const shownItems = items.slice(0, maxCount);
  return totalCount > shownItems.length ? [...shownItems, `and ${totalCount - shownItems.length} more`] : shownItems;
}

export function buildOutputBlock(subject: string, result: ScriptResult | undefined): Block[] {
  return result
    ? [{ kind: "folded", label: `${subject} ${formatExitStatus(result.ending)}`, text: result.output || "No output." }]
    : [];
}

/** The block is expanded if the patch has at most `maxOpenLines` lines. */
export async function buildPatchBlock(
  label: string,
  range: SnapshotRange | undefined,
  maxChars: number,
  maxOpenLines = 0,
): Promise<Block[]> {
  if (!range || range.from.tree === range.to.tree || maxChars < 1) return [];
  const { text, isTruncated } = await readPatch(range, Math.floor(maxChars));
  const suffix = isTruncated ? ", truncated (night-watch diff prints all of it)" : "";
  return [
    { kind: "folded", label: label + suffix, text, isDiff: true, isOpen: text.split("\n").length <= maxOpenLines },
  ];
}
