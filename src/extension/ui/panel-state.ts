// The state and key bindings of a panel. panel-screen.ts renders it.
import { Input, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { type ByteReader, openByteReader } from "../../text/byte-reader.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { createTextDocument } from "./document.ts";
import { toLegacyKeySequence } from "./keys.ts";
import { Pager } from "./pager.ts";
import type { Panel, PanelAction, PanelText } from "./panel.ts";
import { MAX_LIST_ROWS } from "./row.ts";

/** The content that replaces the key hints in the panel's footer. */
export type Prompt =
  | { kind: "search"; input: Input }
  | { kind: "typing"; text: string; send(keys: string): void }
  | { kind: "confirm"; text: string; proceed(): void }
  | { kind: "notice" | "error"; text: string };

type Binding = [keys: KeyId[], run: () => void];

export interface Selection<Item> {
  item: Item;
  index: number;
  text: PanelText;
  pager: Pager;
}

export class PanelState<Item extends { id: string }> {
  items: readonly Item[];
  selection: Selection<Item> | undefined;
  /** True if the list is collapsed to the selected item. */
  zoomed: boolean;
  prompt: Prompt | undefined;
  pattern: RegExp | undefined;
  readonly #panel: Panel<Item>;
  readonly #host: { onChange(): void; close(): void };
  /** By item id, so that each item keeps its scroll position. */
  readonly #pagers = new Map<string, Pager>();
  #searchController = new AbortController();

  constructor(panel: Panel<Item>, items: readonly Item[], host: { onChange(): void; close(): void }) {
    this.#panel = panel;
    this.items = items;
    this.#host = host;
    this.zoomed = panel.initialItemId !== undefined;
    this.select(items.findIndex(({ id }) => id === panel.initialItemId));
  }

  get actions(): PanelAction<Item>[] {
    const item = this.selection?.item;
    return (item && this.#panel.actions?.filter((action) => action.appliesTo(item))) ?? [];
  }

  refresh(): Promise<void> {
    return this.#runShowingErrors(async () => {
      this.items = await this.#panel.listItems();
      const index = this.items.findIndex(({ id }) => id === this.selection?.item.id);
      this.select(index === -1 ? (this.selection?.index ?? 0) : index);
    });
  }

  select(requestedIndex: number): void {
    const index = Math.max(0, Math.min(requestedIndex, this.items.length - 1));
    const item = this.items[index];
    this.selection = item && { item, index, ...this.#loadText(item) };
  }

  handleKey(data: string): void {
    const { prompt } = this;
    if (prompt?.kind === "search") {
      prompt.input.handleInput(data);
      return;
    }
    const isPressed = (key: KeyId): boolean => matchesKey(data, key);
    if (prompt?.kind === "typing") {
      if (isPressed("escape")) this.prompt = undefined;
      else prompt.send(toLegacyKeySequence(data));
      return;
    }
    this.cancelSearch();
    this.prompt = undefined;
    if (prompt?.kind !== "confirm") this.#listBindings().find(([keys]) => keys.some(isPressed))?.[1]();
    else if (isPressed("y")) prompt.proceed();
  }

  cancelSearch(): void {
    this.#searchController.abort();
  }

  #loadText(item: Item): Pick<Selection<Item>, "text" | "pager"> {
    let text: PanelText;
    let document: ByteReader;
    try {
      text = this.#panel.getText(item);
      document = "file" in text ? openByteReader(text.file) : createTextDocument(text.text);
    } catch (error) {
      text = { text: getErrorMessage(error), getRowColor: () => "error" };
      document = createTextDocument(text.text);
    }
    const pager = this.#pagers.get(item.id) ?? new Pager(text.follow ?? false);
    this.#pagers.set(item.id, pager);
    pager.document = document;
    return { text, pager };
  }

  #listBindings(): Binding[] {
    const { pager, index = 0 } = this.selection ?? {};
    const count = this.items.length;
    const move = (step: number): void =>
      this.zoomed ? pager?.scroll(step) : this.select((index + step + count) % count);
    const stride = this.zoomed ? 1 : MAX_LIST_ROWS;
    return [
      ...this.actions.map((action): Binding => [[action.key], () => this.#startAction(action)]),
      [["up", "k"], () => move(-1)],
      [["down", "j"], () => move(1)],
      [["left"], () => this.select(index - stride)],
      [["right"], () => this.select(index + stride)],
      [["pageUp"], () => pager?.scrollPage(-1)],
      [["pageDown", "space"], () => pager?.scrollPage(1)],
      [["home", "g"], () => pager?.scrollToStart()],
      [["end", "shift+g"], () => pager?.scrollToEnd()],
      [["enter", "tab"], () => this.#toggleZoom()],
      [["/"], () => this.#openSearchPrompt()],
      [["n"], () => this.#findNextMatch(false)],
      [["shift+n"], () => this.#findNextMatch(true)],
      [["escape"], () => this.#handleEscape()],
      [["q", "ctrl+c"], () => this.#host.close()],
    ];
  }

  #toggleZoom(): void {
    this.zoomed = !this.zoomed;
  }

  #handleEscape(): void {
    if (this.pattern) this.pattern = undefined;
    else if (this.zoomed && this.#panel.initialItemId === undefined) this.zoomed = false;
    else this.#host.close();
  }

  #openSearchPrompt(): void {
    const input = new Input({ prompt: "/" });
    input.onEscape = () => {
      this.prompt = undefined;
    };
    input.onSubmit = (query) => {
      this.prompt = undefined;
      this.pattern = query ? new RegExp(RegExp.escape(query), "gi") : undefined;
      for (const pager of this.#pagers.values()) pager.matchOffset = undefined;
      this.#findNextMatch(false);
    };
    this.prompt = { kind: "search", input };
  }

  #findNextMatch(reverse: boolean): void {
    const { pattern, selection } = this;
    if (!pattern || !selection) return;
    this.#searchController = new AbortController();
    const { signal } = this.#searchController;
    this.prompt = { kind: "notice", text: "Searching…" };
    void this.#runShowingErrors(async () => {
      const found = await selection.pager.findNextMatch(pattern, reverse, signal);
      if (!signal.aborted) this.prompt = found ? undefined : { kind: "error", text: "No match." };
    });
  }

  #startAction(action: PanelAction<Item>): void {
    const item = this.selection?.item;
    if (!item) return;
    if ("sendKeys" in action) {
      this.#startTyping(item, action.sendKeys);
      return;
    }
    const proceed = (): void =>
      void this.#runShowingErrors(async () => {
        const knownIds = new Set(this.items.map(({ id }) => id));
        const text = await action.run(item);
        if (text) this.prompt ??= { kind: "notice", text };
        await this.refresh();
        const createdIndex = this.items.findIndex(({ id }) => !knownIds.has(id));
        if (createdIndex !== -1) this.select(createdIndex);
      });
    if (action.formatConfirmation) this.prompt = { kind: "confirm", text: action.formatConfirmation(item), proceed };
    else proceed();
  }

  /** Forwards keys until Escape, even after an error, so that the rest of a password cannot trigger key bindings. */
  #startTyping(item: Item, sendKeys: (item: Item, keys: string) => void): void {
    const typing = { kind: "typing" as const, text: `Typing into ${item.id}`, send };
    function send(keys: string): void {
      try {
        sendKeys(item, keys);
      } catch (error) {
        typing.text = getErrorMessage(error);
      }
    }
    this.selection?.pager.scrollToEnd();
    this.prompt = typing;
  }

  /** Shows an error in the footer, because an uncaught error in a timer or key handler would crash pi. */
  async #runShowingErrors(operation: () => Promise<void>): Promise<void> {
    try {
      await operation();
    } catch (error) {
      this.prompt = { kind: "error", text: getErrorMessage(error) };
    }
    this.#host.onChange();
  }
}
