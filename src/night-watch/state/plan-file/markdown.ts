// Finds the checkboxes of a Markdown plan, and groups them into items.

import type { MarkedToken, Token, Tokens } from "marked";
import { parseMarkdownBlocks } from "../../../text/markdown.ts";
import { stripControlCodes } from "../../../text/sanitize.ts";
import type { Checkbox, FileItem, PlanFile } from "./items.ts";

const CHECKBOX = /\[[ \u00a0xX]\](?=\s|$)/g;
/** The parser reports no positions, so each candidate checkbox is replaced by its offset between private-use characters. */
const MARKER = /\uE000(\d+)\uE001/g;
const LEADING_MARKER = new RegExp(`^${MARKER.source}`);
/** In a ralphex plan, the unit of work is a section such as "Task 3: Add the parser". */
const TASK_HEADING = /^[*_]*(Task|Iteration)\s+\d/i;

export function parseMarkdownPlan(text: string): PlanFile {
  const markedText = text.replace(CHECKBOX, (_, offset) => `\uE000${offset}\uE001`);
  const stateTexts = { checked: "x", unchecked: " " };
  if (markedText === text) return { items: [], stateTexts };
  // Text that was copied from a web page can have no-break spaces, which Markdown does not count as spaces.
  const normalizedText = markedText.replace(/\r\n?/g, "\n").replace(/[\u00a0\u202f]/g, " ");
  const tokens = parseMarkdownBlocks(stripControlCodes(normalizedText.replace(/^\uFEFF/, "")));
  const items: FileItem[] = [];
  let title: string | undefined;
  let section: { depth: number; item: FileItem } | undefined;

  const getLabel = (content: string): string =>
    content
      .replace(MARKER, (_, offset) => text.slice(Number(offset), Number(offset) + 3))
      .replace(/\s+/g, " ")
      .trim();

  const visitHeading = ({ depth, text: content }: Tokens.Heading): void => {
    if (section && depth <= section.depth) section = undefined;
    if (depth === 1) title ??= getLabel(content);
    // A level 1 heading such as "Task 42" names the whole file.
    if (section || depth === 1 || !TASK_HEADING.test(content)) return;
    section = { depth, item: { title: getLabel(content), checkboxes: [] } };
    items.push(section.item);
  };

  const visitListItem = (listItem: Tokens.ListItem, parent: FileItem | undefined): void => {
    const [marker, markerOffset] = LEADING_MARKER.exec(listItem.text) ?? [];
    if (marker === undefined) {
      visitTokens(listItem.tokens, parent);
      return;
    }
    const offset = Number(markerOffset) + 1;
    const label = getLabel(listItem.text.slice(marker.length).trimStart().split("\n", 1)[0] ?? "");
    const checkbox: Checkbox = { label, isChecked: text[offset]?.toLowerCase() === "x", offset, length: 1 };
    const item = parent ?? { title: label, checkboxes: [] };
    if (!parent) items.push(item);
    item.checkboxes.push(checkbox);
    visitTokens(listItem.tokens, item);
  };

  const visitTokens = (children: Token[], parent?: FileItem): void => {
    for (const token of children as MarkedToken[]) {
      if (token.type === "heading" && children === tokens) visitHeading(token);
      if (token.type === "blockquote") visitTokens(token.tokens, parent);
      if (token.type === "list") for (const listItem of token.items) visitListItem(listItem, parent ?? section?.item);
    }
  };

  visitTokens(tokens);
  return { title, items: items.filter(({ checkboxes }) => checkboxes.length > 0), stateTexts };
}
