// A scrollable viewport on a document that may be growing. It follows the end until the user scrolls up.
import { createTextDocument, findLine, findLineStart, readLineAt } from "./document.ts";
import { wrapText } from "./lines.ts";

/** The position of a screen row: the byte offset of its line, and its index among that line's wrapped rows. */
interface RowPosition {
  line: number;
  row: number;
}

export interface PagerRow extends RowPosition {
  text: string;
}

const ROWS_ABOVE_MATCH = 2;

export class Pager {
  document = createTextDocument("");
  /** The offset of the line with the current search match. */
  matchOffset: number | undefined;
  readonly #followsEnd: boolean;
  /** Undefined while following the end. */
  #top: RowPosition | undefined;
  /** The viewport size at the last render. */
  #width = 80;
  #height = 1;

  constructor(followsEnd: boolean) {
    this.#followsEnd = followsEnd;
    if (!followsEnd) this.scrollToStart();
  }

  get isFollowing(): boolean {
    return this.#top === undefined;
  }

  /** Returns the visible rows, and the fraction of the document that precedes their end. */
  getViewport(width: number, height: number): { rows: PagerRow[]; progress: number } {
    this.#width = width;
    this.#height = height;
    const fromTop = this.#top ? this.#readRowsFrom(this.#top, height + 1) : [];
    const below = fromTop[height];
    if (below) return { rows: fromTop.slice(0, height), progress: below.line / this.document.size };
    return { rows: this.#readLastPage(), progress: 1 };
  }

  scroll(rowCount: number): void {
    const top = this.#getTopPosition();
    if (rowCount < 0) this.#top = this.#readRowsBefore(top, -rowCount)[0] ?? this.#top;
    else {
      const ahead = this.#readRowsFrom(top, rowCount + this.#height + 1);
      if (ahead.length > rowCount + this.#height) this.#top = ahead[rowCount];
      else this.scrollToEnd();
    }
  }

  scrollPage(direction: 1 | -1): void {
    this.scroll(direction * Math.max(1, this.#height - 1));
  }

  scrollToStart(): void {
    this.#top = { line: 0, row: 0 };
  }

  scrollToEnd(): void {
    this.#top = undefined;
  }

  /** Scrolls to the next match, wrapping around. A followed log is searched backwards, and other text forwards. */
  async findNextMatch(pattern: RegExp, reverse: boolean, signal: AbortSignal): Promise<boolean> {
    const { document, matchOffset } = this;
    const direction = this.#followsEnd === reverse ? 1 : -1;
    const wrapOffset = direction === 1 ? 0 : document.size;
    let from = wrapOffset;
    if (matchOffset !== undefined && matchOffset < document.size)
      from = direction === 1 ? readLineAt(document, matchOffset).next : matchOffset;
    let line = await findLine(document, pattern, from, direction, signal);
    if (from !== wrapOffset) line ??= await findLine(document, pattern, wrapOffset, direction, signal);
    if (line === undefined || signal.aborted) return false;
    const row = this.#readLineRows(line).rows.find(({ text }) => text.search(pattern) !== -1) ?? { line, row: 0 };
    this.matchOffset = line;
    this.#top = this.#readRowsBefore(row, Math.min(ROWS_ABOVE_MATCH, this.#height - 1))[0] ?? row;
    return true;
  }

  #getTopPosition(): RowPosition {
    return this.getViewport(this.#width, this.#height).rows[0] ?? { line: 0, row: 0 };
  }

  #readLastPage(): PagerRow[] {
    return this.#readRowsBefore({ line: this.document.size, row: 0 }, this.#height);
  }

  #readLineRows(line: number): { rows: PagerRow[]; next: number } {
    const { text, next } = readLineAt(this.document, line);
    return { rows: wrapText(text, this.#width).map((text, row) => ({ line, row, text })), next };
  }

  #readRowsFrom(position: RowPosition, count: number): PagerRow[] {
    const found: PagerRow[] = [];
    for (let line = position.line; line < this.document.size && found.length < count;) {
      const { rows, next } = this.#readLineRows(line);
      found.push(...rows.slice(line === position.line ? position.row : 0));
      line = next;
    }
    return found.slice(0, count);
  }

  #readRowsBefore(position: RowPosition, count: number): PagerRow[] {
    const found = position.row > 0 ? this.#readLineRows(position.line).rows.slice(0, position.row) : [];
    for (let line = position.line; line > 0 && found.length < count;) {
      line = findLineStart(this.document, line - 1);
      found.unshift(...this.#readLineRows(line).rows);
    }
    return found.slice(Math.max(0, found.length - count));
  }
}
