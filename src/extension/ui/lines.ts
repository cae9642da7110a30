// A line wider than the terminal crashes pi, so all rendered lines are truncated by these functions.
import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { formatSingleLine, sanitizeText } from "../../text/sanitize.ts";

/** More than any terminal shows on one line. */
export const MAX_LINE_CHARS = 500;
const FRAME_COLUMNS = 4;
const GAP_COLUMNS = 2;
const MIN_RIGHT_COLUMNS = 10;

/** Sanitizes untrusted `text` to a single line and applies `color`. */
export function applyStyle(theme: Theme, color: ThemeColor, text: string): string {
  return theme.fg(color, formatSingleLine(text, MAX_LINE_CHARS));
}

/** Sanitizes untrusted `text` and wraps it to lines of at most `width` columns. */
export function wrapText(text: string, width: number): string[] {
  return wrapTextWithAnsi(sanitizeText(text).replaceAll("\t", "   "), Math.max(2, width));
}

export function truncateLine(line: string, width: number): string {
  return visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(0, width), "…");
}

/**
 * Truncates `left` and `right` to fit on one line of `width` columns. `left` can always use half of the line.
 * `right` is dropped if it would be truncated to fewer than `MIN_RIGHT_COLUMNS`.
 */
export function truncateColumns(left: string, right: string, width: number): [string, string] {
  const availableColumns = Math.floor(width - Math.min(visibleWidth(left), width / 2) - GAP_COLUMNS);
  const end =
    availableColumns >= Math.min(visibleWidth(right), MIN_RIGHT_COLUMNS) ? truncateLine(right, availableColumns) : "";
  return [truncateLine(left, end ? width - visibleWidth(end) - GAP_COLUMNS : width), end];
}

/** Returns a line of exactly `width` columns, with `right` aligned to the right edge. */
function justifyLine(
  left: string,
  right: string,
  width: number,
  createPadding = (count: number) => " ".repeat(count),
): string {
  const [start, end] = truncateColumns(left, right, width);
  return start + createPadding(Math.max(0, width - visibleWidth(start) - visibleWidth(end))) + end;
}

/** Creates a component that calls `draw` again only after the width changes or it is invalidated. */
export function createCachedComponent(draw: (width: number) => string[]): Component {
  let cached: { width: number; lines: string[] } | undefined;
  return {
    render(width): string[] {
      if (cached?.width !== width) cached = { width, lines: draw(width).map((line) => truncateLine(line, width)) };
      return cached.lines;
    },
    invalidate(): void {
      cached = undefined;
    },
  };
}

/** A box with rounded corners. Each method takes styled text and returns one line of the full width. */
export interface Frame {
  /** The number of columns available for content. */
  innerWidth: number;
  top(left: string, right?: string): string;
  divider(left: string, right?: string): string;
  bottom(left: string, right?: string): string;
  row(left: string, right?: string): string;
}

export function createFrame(theme: Theme, width: number, color: ThemeColor = "borderMuted"): Frame {
  const innerWidth = Math.max(1, width - FRAME_COLUMNS);
  const styleBorder = (text: string): string => theme.fg(color, text);
  const padCaption = (text: string): string => text && ` ${truncateLine(text, innerWidth - 2)} `;
  const createBorderRenderer =
    (start: string, end: string) =>
    (left: string, right = ""): string =>
      truncateLine(
        styleBorder(start) +
          justifyLine(padCaption(left), padCaption(right), innerWidth, (count) => styleBorder("─".repeat(count))) +
          styleBorder(end),
        width,
      );
  return {
    innerWidth,
    top: createBorderRenderer("╭─", "─╮"),
    divider: createBorderRenderer("├─", "─┤"),
    bottom: createBorderRenderer("╰─", "─╯"),
    row: (left, right = "") =>
      truncateLine(`${styleBorder("│")} ${justifyLine(left, right, innerWidth)} ${styleBorder("│")}`, width),
  };
}
