// The interface that a feature implements to use the panel: a list of items above the text of the selected item.
import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import type { KeyId } from "@earendil-works/pi-tui";
import type { Row } from "./row.ts";

export type PanelText = ({ file: string } | { text: string }) & {
  /** A heading for the text, such as the command. */
  caption?: string;
  /** If true, the view starts at the end and follows appended text, as for a log. */
  follow?: boolean;
  /** Returns the colour for a row of the text. */
  getRowColor?(row: string): ThemeColor | undefined;
};

export type PanelAction<Item> = {
  /** A letter. The panel itself uses g, G, j, k, n, N and q. */
  key: KeyId;
  label: string;
  appliesTo(item: Item): boolean;
} & (CommandAction<Item> | InputAction<Item>);

interface InputAction<Item> {
  /** Receives every key until Escape, in legacy terminal encoding. The panel does not echo the keys. */
  sendKeys(item: Item, keys: string): void;
}

interface CommandAction<Item> {
  /** Returns a question that the user must confirm with y before `run` is called. */
  formatConfirmation?(item: Item): string;
  /** The text that it returns, or the error that it throws, is shown in the panel. */
  run(item: Item): Promise<string | undefined> | string | undefined;
}

export interface Panel<Item extends { id: string }> {
  title: string;
  /** Shown when there are no items. */
  emptyMessage: string;
  /** Called several times a second, so it should avoid I/O. */
  listItems(): readonly Item[] | Promise<readonly Item[]>;
  /** Returns the text beside the title, such as "2 running". */
  formatSummary?(items: readonly Item[]): string;
  /** Called only for visible items. */
  buildRow(item: Item): Row;
  /** Called for the selected item, as often as `listItems`. */
  getText(item: Item): PanelText;
  actions?: PanelAction<Item>[];
  /** The id of an item to open at full size. */
  initialItemId?: string;
}
