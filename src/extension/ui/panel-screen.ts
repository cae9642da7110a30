import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type Focusable,
  type TUI,
  type TuiMouseEvent,
  type TuiMouseEventResult,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { getErrorMessage } from "../../util/errors.ts";
import { mapInSlices } from "../../util/timers.ts";
import { showText } from "./commands.ts";
import { applyStyle, createFrame, type Frame, truncateLine } from "./lines.ts";
import type { PagerRow } from "./pager.ts";
import type { Panel } from "./panel.ts";
import { PanelState, type Selection } from "./panel-state.ts";
import { formatPlainRow, formatRowLabel, formatRowNote, MAX_LIST_ROWS } from "./row.ts";

const REFRESH_INTERVAL_MS = 250;
const MAX_PLAIN_ROWS = 200;

let openPanelCount = 0;

/** While a panel is open, key presses go to it, or to the job that it forwards them to. */
export function isPanelOpen(): boolean {
  return openPanelCount > 0;
}

/** Resolves when the user closes the panel. Without a TUI, it shows the rows as plain text. */
export async function showPanel<Item extends { id: string }>(ctx: ExtensionContext, panel: Panel<Item>): Promise<void> {
  const items = await panel.listItems();
  if (items.length === 0) return showText(ctx, panel.emptyMessage);
  if (ctx.mode !== "tui") {
    const lines = await mapInSlices(items.slice(0, MAX_PLAIN_ROWS), (item) => formatPlainRow(panel.buildRow(item)));
    if (items.length > MAX_PLAIN_ROWS) lines.push(`… and ${items.length - MAX_PLAIN_ROWS} more`);
    return showText(ctx, lines.join("\n"));
  }
  const options = { overlay: true, overlayOptions: { width: "100%", anchor: "top-left" } } as const;
  openPanelCount++;
  await ctx.ui
    .custom<void>((tui, theme, _keys, close) => new PanelScreen(panel, items, { tui, theme, close }), options)
    .finally(() => openPanelCount--);
}

export interface PanelHost {
  tui: Pick<TUI, "requestRender"> & { terminal: { rows: number } };
  theme: Theme;
  close(): void;
}

/** Draws a panel over the whole terminal, and refreshes it periodically while it is open. */
export class PanelScreen<Item extends { id: string }> implements Component, Focusable {
  focused = false;
  readonly #panel: Panel<Item>;
  readonly #host: PanelHost;
  readonly #state: PanelState<Item>;
  #timer: NodeJS.Timeout | undefined;
  /** The index of the first visible list item, and the number of visible items. */
  #visibleRange = { first: 0, count: 0 };

  constructor(panel: Panel<Item>, items: readonly Item[], host: PanelHost) {
    this.#panel = panel;
    this.#host = host;
    this.#state = new PanelState(panel, items, { onChange: () => host.tui.requestRender(), close: host.close });
    this.#timer = setTimeout(
      () => this.#state.refresh().then(() => this.#timer?.refresh()),
      REFRESH_INTERVAL_MS,
    ).unref();
  }

  render(width: number): string[] {
    try {
      return this.#draw(createFrame(this.#host.theme, width, "border"));
    } catch (error) {
      // An unreadable log must not crash pi.
      return [truncateLine(applyStyle(this.#host.theme, "error", getErrorMessage(error)), width)];
    }
  }

  handleInput(data: string): void {
    this.#state.handleKey(data);
    this.#host.tui.requestRender();
  }

  handleMouse({ type, y, wheelDelta = 0 }: TuiMouseEvent): TuiMouseEventResult | undefined {
    const { first, count } = this.#visibleRange;
    if (type === "wheel") this.#state.selection?.pager.scroll(wheelDelta);
    else if (type === "click" && y >= 1 && y <= count) this.#state.select(first + y - 1);
    else return undefined;
    this.#host.tui.requestRender();
    return { handled: true };
  }

  invalidate(): void {}

  dispose(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#state.cancelSearch();
  }

  #draw(box: Frame): string[] {
    const { theme, tui } = this.#host;
    const { items, selection, zoomed } = this.#state;
    const summary = this.#panel.formatSummary?.(items);
    const title =
      theme.bold(applyStyle(theme, "accent", this.#panel.title)) +
      (summary ? `  ${applyStyle(theme, "muted", summary)}` : "");
    if (!selection)
      return [box.top(title), box.row(applyStyle(theme, "muted", this.#panel.emptyMessage)), this.#drawFooter(box)];
    const list = this.#drawList(
      box,
      selection.index,
      zoomed ? 1 : Math.min(MAX_LIST_ROWS, Math.ceil(tui.terminal.rows / 4)),
    );
    return [
      box.top(title, items.length > 1 ? theme.fg("muted", `${selection.index + 1}/${items.length}`) : ""),
      ...list,
      ...this.#drawText(box, selection, Math.max(1, tui.terminal.rows - list.length - 3)),
      this.#drawFooter(box),
    ];
  }

  #drawList(box: Frame, selectedIndex: number, height: number): string[] {
    const { theme } = this.#host;
    const { items, zoomed } = this.#state;
    const count = Math.min(height, items.length);
    const first = Math.min(
      Math.max(this.#visibleRange.first, selectedIndex - count + 1),
      selectedIndex,
      items.length - count,
    );
    this.#visibleRange = { first, count };
    return items.slice(first, first + count).map((item, index) => {
      const row = this.#panel.buildRow(item);
      const head = formatRowLabel(theme, row);
      if (zoomed) return box.row(head, formatRowNote(theme, row));
      return box.row(
        first + index === selectedIndex ? `${theme.fg("accent", "❯")} ${theme.bold(head)}` : `  ${head}`,
        formatRowNote(theme, row),
      );
    });
  }

  #drawText(box: Frame, selection: Selection<Item>, height: number): string[] {
    const { theme } = this.#host;
    const { text, pager } = selection;
    const { rows, progress } = pager.getViewport(box.innerWidth, height);
    const lines =
      rows.length > 0 ? rows.map((row) => this.#highlightMatches(row, selection)) : [theme.fg("dim", "Nothing yet.")];
    let position = rows.length < height ? "" : theme.fg("muted", `${Math.floor(progress * 100)}%`);
    if (text.follow && pager.isFollowing) position = theme.fg("success", "following");
    return [
      box.divider(text.caption ? applyStyle(theme, "muted", text.caption) : "", position),
      ...Array.from({ length: height }, (_, index) => box.row(lines[index] ?? "")),
    ];
  }

  #highlightMatches({ text, line }: PagerRow, selection: Selection<Item>): string {
    const { theme } = this.#host;
    const { pattern } = this.#state;
    const styleMatch = (found: string): string =>
      line === selection.pager.matchOffset ? theme.inverse(found) : theme.underline(found);
    return theme.fg(selection.text.getRowColor?.(text) ?? "text", pattern ? text.replace(pattern, styleMatch) : text);
  }

  #drawFooter(box: Frame): string {
    const { theme } = this.#host;
    const { prompt } = this.#state;
    if (!prompt) return box.bottom(this.#formatKeyHints(box.innerWidth - 2));
    switch (prompt.kind) {
      case "search":
        prompt.input.focused = this.focused;
        return box.bottom(prompt.input.render(Math.max(2, box.innerWidth - 2))[0] ?? "");
      case "confirm":
        return box.bottom(
          `${truncateLine(applyStyle(theme, "warning", prompt.text), box.innerWidth - 6)} ${theme.bold("y/n")}`,
        );
      case "typing":
        return box.bottom(applyStyle(theme, "warning", prompt.text), theme.fg("muted", "esc ends"));
      default:
        return box.bottom(applyStyle(theme, prompt.kind === "error" ? "error" : "muted", prompt.text));
    }
  }

  /** Formats as many key hints as fit in `width`, the most important first. */
  #formatKeyHints(width: number): string {
    const { theme } = this.#host;
    const { zoomed, pattern, actions, selection } = this.#state;
    const hints = [
      ["q", "close"],
      ...actions.map(({ key, label }) => [key, label]),
      pattern ? ["n/N", "next/previous"] : ["/", "search"],
      ...(selection?.text.follow && !selection.pager.isFollowing ? [["G", "follow"]] : []),
      ["↑↓", zoomed ? "scroll" : "select"],
      ["enter", zoomed ? "list" : "zoom"],
      ["pgup/pgdn", "page"],
    ].map(([key = "", label = ""]) => `${theme.fg("accent", key)} ${theme.fg("muted", label)}`);
    while (hints.length > 1 && visibleWidth(hints.join("  ")) > width) hints.pop();
    return hints.join("  ");
  }
}
