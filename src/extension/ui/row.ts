import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { formatSingleLine } from "../../text/sanitize.ts";
import { applyStyle, MAX_LINE_CHARS } from "./lines.ts";

/** The maximum number of visible items in a panel. */
export const MAX_LIST_ROWS = 8;

const STATUS_ICONS = {
  running: ["accent", "●"],
  waiting: ["accent", "◷"],
  paused: ["warning", "‖"],
  success: ["success", "✓"],
  failure: ["error", "✗"],
  warning: ["warning", "!"],
  stopped: ["muted", "■"],
  info: ["accent", "›"],
} as const satisfies Record<string, [ThemeColor, string]>;

export type StatusStyle = keyof typeof STATUS_ICONS;

/** A one-line description of a job, watch or task. All fields are plain text, which is sanitized when rendered. */
export interface Row {
  tone: StatusStyle;
  id?: string;
  title: string;
  /** A short status, such as "exited with code 1 · 12s". */
  note?: string;
}

export interface CardRow extends Row {
  /** Text after the title, such as a log's last line. It is truncated to fit. */
  detail?: string;
  /** A warning, shown on its own line below the row. */
  problem?: string;
}

/** Formats the status icon, id and title. */
export function formatRowLabel(theme: Theme, { tone, id, title }: Row): string {
  const [color, icon] = STATUS_ICONS[tone];
  return `${theme.fg(color, icon)} ${id ? `${applyStyle(theme, "muted", id)} ` : ""}${applyStyle(theme, "text", title)}`;
}

export function formatRowNote(theme: Theme, { tone, note }: Row): string {
  return note ? applyStyle(theme, tone === "failure" ? "error" : "muted", note) : "";
}

/** Formats a row without styles, for modes that have no TUI. */
export function formatPlainRow({ tone, id, title, note }: Row): string {
  const parts = [STATUS_ICONS[tone][1], id, title, note && `· ${note}`];
  return parts.flatMap((part) => (part ? formatSingleLine(part, MAX_LINE_CHARS) : [])).join(" ");
}
