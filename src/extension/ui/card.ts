// The status card above the editor. Each feature with active items has a section on it.
import type { ExtensionAPI, ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import type { Component, TUI, TuiMouseEventResult } from "@earendil-works/pi-tui";
import { type CardContent, drawCollapsedCard, drawExpandedCard, TOGGLE_KEY } from "./card-layout.ts";
import { createCachedComponent } from "./lines.ts";
import { type CardRow, formatPlainRow } from "./row.ts";

const WIDGET_KEY = "pi-nightjar";
const MAX_SECTION_ROWS = 4;
const MAX_COLUMNS = 110;
/** Unless the user has expanded it, the card collapses if it would exceed this fraction of the terminal's height. */
const MAX_HEIGHT_FRACTION = 1 / 3;
const REDRAW_INTERVAL_MS = 1000;

export interface CardSection<Item> {
  /** Identifies the section. In RPC mode it is also the widget key. */
  key: string;
  /** For example, "2 jobs". */
  title: string;
  /** The slash command that shows the details. */
  command: string;
  items: readonly Item[];
  /** Called every second for each visible item. `isLive` is false in RPC mode, where rows must omit elapsed times. */
  buildRow(item: Item, isLive: boolean): CardRow;
  /** Called for each item when the section is updated. Items that need attention are shown first. */
  needsAttention(item: Item): boolean;
}

/** A section whose first `attentionCount` items need attention. */
type SortedSection = CardSection<unknown> & { attentionCount: number };

interface CardHost {
  readonly ctx: ExtensionContext;
}

interface Card {
  sections: Map<string, SortedSection>;
  /** Undefined until the user collapses or expands the card. */
  isCollapsedByUser?: boolean;
  /** Present while the card is displayed. */
  view?: { redraw(): void; toggle(): void };
}

const cards = new WeakMap<CardHost, Card>();

export function registerCardShortcut(pi: ExtensionAPI, getSession: () => CardHost): void {
  pi.registerShortcut(TOGGLE_KEY, {
    description: "Collapse or expand the card of jobs and watches",
    handler: () => cards.get(getSession())?.view?.toggle(),
  });
}

/** Call this whenever the items change. A section without items is removed, and so is a card without sections. */
export function updateCardSection<Item>(session: CardHost, unsortedSection: CardSection<Item>): void {
  const { ui, mode } = session.ctx;
  const section = sortByAttention(unsortedSection);
  const { key, items } = section;
  if (mode !== "tui") {
    const lines = buildVisibleRows(section, false).map(formatPlainCardRow);
    ui.setWidget(key, items.length > 0 ? [...lines, ...formatOverflowHint(items)] : undefined);
    return;
  }
  const card: Card = cards.get(session) ?? { sections: new Map() };
  cards.set(session, card);
  if (items.length > 0) card.sections.set(key, section);
  else card.sections.delete(key);
  if (card.sections.size === 0) ui.setWidget(WIDGET_KEY, undefined);
  else if (card.view) card.view.redraw();
  else ui.setWidget(WIDGET_KEY, (tui, theme) => createCardComponent(card, tui, theme));
}

function sortByAttention<Item>(section: CardSection<Item>): SortedSection {
  const { first = [], last = [] } = Object.groupBy(section.items, (item) =>
    section.needsAttention(item) ? "first" : "last",
  );
  return { ...section, items: [...first, ...last], attentionCount: first.length };
}

function createCardComponent(card: Card, tui: TUI, theme: Theme): Component & { dispose(): void } {
  let isCollapsed = false;
  const component = createCachedComponent((terminalWidth) => {
    const width = Math.min(terminalWidth, MAX_COLUMNS);
    const content = buildCardContent([...card.sections.values()]);
    const expandedLines = drawExpandedCard(theme, content, width);
    isCollapsed = card.isCollapsedByUser ?? expandedLines.length > tui.terminal.rows * MAX_HEIGHT_FRACTION;
    return isCollapsed ? [drawCollapsedCard(theme, content, width)] : expandedLines;
  });
  const redraw = (): void => {
    component.invalidate();
    tui.requestRender();
  };
  const toggle = (): void => {
    isCollapsed = !isCollapsed;
    card.isCollapsedByUser = isCollapsed;
    redraw();
  };
  card.view = { redraw, toggle };
  const timer = setInterval(redraw, REDRAW_INTERVAL_MS).unref();
  return {
    ...component,
    handleMouse({ type }): TuiMouseEventResult | undefined {
      if (type !== "click") return undefined;
      toggle();
      return { handled: true };
    },
    dispose(): void {
      clearInterval(timer);
      card.view = undefined;
    },
  };
}

function buildCardContent(sections: SortedSection[]): CardContent {
  const content: CardContent = { titles: [], hints: [], attentionRows: [], otherRows: [], attentionCount: 0 };
  for (const section of sections) {
    const rows = buildVisibleRows(section, true);
    content.titles.push(section.title);
    content.hints.push([...formatOverflowHint(section.items), section.command].join(" in "));
    content.attentionRows.push(...rows.slice(0, section.attentionCount));
    content.otherRows.push(...rows.slice(section.attentionCount));
    content.attentionCount += section.attentionCount;
  }
  return content;
}

function buildVisibleRows(section: SortedSection, isLive: boolean): CardRow[] {
  return section.items.slice(0, MAX_SECTION_ROWS).map((item) => section.buildRow(item, isLive));
}

function formatPlainCardRow(row: CardRow): string {
  return formatPlainRow({ ...row, note: [row.note, row.detail, row.problem].filter(Boolean).join(" · ") });
}

function formatOverflowHint(items: readonly unknown[]): string[] {
  return items.length > MAX_SECTION_ROWS ? [`${items.length - MAX_SECTION_ROWS} more`] : [];
}
