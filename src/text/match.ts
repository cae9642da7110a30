import { StringDecoder } from "node:string_decoder";
import { isPlainAscii, normalizeCarriageReturns, stripControlCodes } from "./sanitize.ts";
import { type LineMatch, searchLines } from "./search.ts";

/** Of a longer unterminated line, only this many characters are carried over to the next chunk. */
const MAX_PARTIAL_LINE_CHARS = 4096;
/** Each search may start a `vm` watchdog thread, so heavy output is batched by time and by size. */
const BATCH_INTERVAL_MS = 10;
const BATCH_CHARS = 512 * 1024;
const MAX_MATCHES_PER_CHUNK = 20;

/**
 * Reports each sanitized line of a stream that matches a pattern, once. An unterminated line is searched too, because a
 * prompt has no newline.
 */
export class LineMatcher {
  readonly #pattern: RegExp;
  readonly #onMatch: (lines: string[] | undefined) => void;
  readonly #decoder = new StringDecoder();
  /** Text that has not been searched yet. Concatenating the chunks would cost more than searching them. */
  readonly #pendingChunks: string[] = [];
  #partialLine = "";
  /** Whether the line at the start of the next chunk was already reported while it was unterminated. */
  #isPartialLineReported = false;
  #batchTimer: NodeJS.Timeout | undefined;
  #activeSearch: Promise<void> | undefined;
  #isStopped = false;

  /** If a search times out, the matcher stops and calls `onMatch` with undefined. */
  constructor(pattern: RegExp, onMatch: (lines: string[] | undefined) => void) {
    this.#pattern = pattern;
    this.#onMatch = onMatch;
  }

  /** Returns a promise if a full batch is pending. The caller should then pause the stream until it resolves. */
  write(chunk: Buffer): Promise<void> | undefined {
    if (this.#isStopped) return undefined;
    const isPlain = isPlainAscii(chunk) && isPlainAscii(Buffer.from(this.#partialLine));
    const raw = this.#partialLine + this.#decoder.write(chunk);
    // Each state of a redrawn line is searched as a line, so that the result does not depend on chunk boundaries.
    const lines = isPlain ? raw : normalizeCarriageReturns(raw).replace(/\r+\n?/g, "\n");
    const partialLine = lines.slice(lines.lastIndexOf("\n") + 1);
    const searchable =
      partialLine.length > MAX_PARTIAL_LINE_CHARS ? lines : lines.slice(0, lines.length - partialLine.length);
    this.#partialLine = partialLine.slice(-MAX_PARTIAL_LINE_CHARS);
    this.#pendingChunks.push(isPlain ? searchable : stripControlCodes(searchable));
    if (this.#countChunksInFullBatch() > 0) return this.flush();
    if (!this.#batchTimer) this.#searchAndScheduleBatch();
    return undefined;
  }

  /** Resolves when all written output has been searched. */
  flush(): Promise<void> {
    this.#activeSearch ??= this.#searchBatch().finally(() => {
      this.#activeSearch = undefined;
    });
    return this.#activeSearch.then(() => (this.#pendingChunks.length > 0 ? this.flush() : undefined));
  }

  stop(): void {
    this.#isStopped = true;
    this.#pendingChunks.length = 0;
  }

  /** Returns how many pending chunks make up a full batch, or 0 if there are too few. */
  #countChunksInFullBatch(): number {
    let charCount = 0;
    const completesBatch = ({ length }: string): boolean => {
      charCount += length;
      return charCount >= BATCH_CHARS;
    };
    return this.#pendingChunks.findIndex(completesBatch) + 1;
  }

  #searchAndScheduleBatch(): void {
    this.#batchTimer =
      this.#pendingChunks.length > 0 ? setTimeout(() => this.#searchAndScheduleBatch(), BATCH_INTERVAL_MS) : undefined;
    void this.flush();
  }

  async #searchBatch(): Promise<void> {
    const texts = this.#pendingChunks.splice(0, this.#countChunksInFullBatch() || this.#pendingChunks.length);
    if (texts.length === 0) return;
    if (this.#pendingChunks.length === 0) texts.push(stripControlCodes(this.#partialLine));
    const matches = await searchLines(texts, this.#pattern, MAX_MATCHES_PER_CHUNK);
    const lines = matches && texts.flatMap((text, index) => this.#selectUnreportedLines(text, matches[index] ?? []));
    if (this.#isStopped || lines?.length === 0) return;
    if (!lines) this.stop();
    this.#onMatch(lines);
  }

  #selectUnreportedLines(text: string, matches: LineMatch[]): string[] {
    const wasReported = this.#isPartialLineReported;
    const lastLine = text.slice(text.lastIndexOf("\n") + 1);
    this.#isPartialLineReported =
      (wasReported && lastLine === text) || (lastLine !== "" && matches.at(-1)?.line === lastLine);
    return matches.filter(({ index }) => index > 0 || !wasReported).map(({ line }) => line);
  }
}
