// Draws the status card, either as a box with one row per item or as a single line.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { applyStyle, createFrame } from "./lines.ts";
import { type CardRow, formatRowLabel, formatRowNote } from "./row.ts";

export const TOGGLE_KEY = "alt+j";
/** The columns that a border uses for the padding around two captions, and for the gap between them. */
const CAPTION_SPACING_COLUMNS = 6;

export interface CardContent {
  /** One title for each section, such as "2 jobs". */
  titles: string[];
  /** The slash commands, and the counts of hidden items. */
  hints: string[];
  /** The visible rows that need attention. */
  attentionRows: CardRow[];
  otherRows: CardRow[];
  /** The number of items that need attention, including hidden ones. */
  attentionCount: number;
}

export function drawExpandedCard(theme: Theme, content: CardContent, width: number): string[] {
  const box = createFrame(theme, width);
  const hints = applyStyle(theme, "dim", content.hints.join(" · "));
  const keyHint = applyStyle(theme, "dim", `${TOGGLE_KEY} collapse`);
  const hasKeyHint = visibleWidth(hints + keyHint) + CAPTION_SPACING_COLUMNS <= box.innerWidth;
  return [
    box.top(formatTitle(theme, content)),
    ...[...content.attentionRows, ...content.otherRows].flatMap((row) => {
      const detail = row.detail ? `  ${applyStyle(theme, "dim", row.detail)}` : "";
      const problem = row.problem ? [box.row(`  ${applyStyle(theme, "warning", row.problem)}`)] : [];
      return [box.row(formatRowLabel(theme, row) + detail, formatRowNote(theme, row)), ...problem];
    }),
    box.bottom(hints, hasKeyHint ? keyHint : ""),
  ];
}

/** Returns the most detailed line that fits in `width`. The caller truncates it if none does. */
export function drawCollapsedCard(theme: Theme, content: CardContent, width: number): string {
  const { attentionRows, attentionCount } = content;
  const [firstRow] = attentionRows;
  const title = `${theme.fg("accent", "▸")} ${formatTitle(theme, content)}`;
  const keyHint = applyStyle(theme, "dim", `${TOGGLE_KEY} expand`);
  const count =
    firstRow && theme.fg("warning", `${attentionCount} ${attentionCount === 1 ? "needs" : "need"} attention`);
  const item = firstRow && `${formatRowLabel(theme, firstRow)} ${formatRowNote(theme, firstRow)}`;
  const itemParts = attentionCount > 1 ? [count, item] : [item];
  const candidates = [
    [title, ...itemParts, keyHint],
    [title, count, keyHint],
    [title, count],
  ].map((parts) => parts.filter(Boolean).join(theme.fg("dim", " · ")));
  return candidates.find((line) => visibleWidth(line) <= width) ?? count ?? title;
}

function formatTitle(theme: Theme, { titles }: CardContent): string {
  return theme.bold(applyStyle(theme, "accent", titles.join(" · ")));
}
