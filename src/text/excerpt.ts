// Builds a log excerpt for a model: the relevant lines with their context, the last lines, and omission notices.

import { openByteReader } from "./byte-reader.ts";
import { type LogFile, readLogExtent } from "./capped-log.ts";
import { formatCount, formatKilobytes } from "./format.ts";
import { sanitizeText } from "./sanitize.ts";
import type { TailSize } from "./tail.ts";
import { truncateEnd, truncateStart } from "./truncate.ts";

/** Only this many bytes are read at the start and at the end of a log. */
const START_BYTES = 256 * 1024;
const END_BYTES = 1024 * 1024;
const MAX_LINE_CHARS = 400;
const OMISSION_NOTICE_CHARS = 28;
/** The fraction of an excerpt that is reserved for the last lines of the log. */
const TAIL_FRACTION = 0.2;
/** Context lines around a match. The details of a failure usually follow the line that reports it. */
const LINES_BEFORE = 2;
const LINES_AFTER = 16;
const MAX_IDENTICAL_MATCHES = 3;

const FAILURE_PATTERNS = [
  /^\s*(?:not ok\b|[✖✗✘×●⨯] |E {2,}\S|\d+\) \S|Traceback \()/,
  /\b(?:FAIL|FAILED|FAILURE|ERROR|FATAL)\b|\bERR!|\*\*\* .*Error \d/,
  /(?:Error|Exception)(?: \[\w+\])?:|\b(?:error|fatal|panic|failed)(?:\[\w+\]| [A-Z]+\d+)?:/,
  /\bpanicked at\b|[Aa]ssertion.{0,200} failed|Segmentation fault|: (?:command )?not found$|^\s+\d+:\d+\s+error\s/,
];
const FAILURE_LINE = new RegExp(FAILURE_PATTERNS.map(({ source }) => source).join("|"));
/** Matches the line of a passing test, whose name may contain a word such as "Error". */
const PASS_LINE = /^\s*(?:ok\b|[✓✔√]|PASS\b|# Subtest:|--- PASS)|(?:\bPASSED\b|\.\.\. ok$)/;
const NOISE_LINE = /^\s*$|^\s+at .*(?:node:|node_modules\/)/;

/** Sanitized lines of a log. If `gap` is set, `gap.bytes` bytes were skipped before the line at `gap.index`. */
export interface LogLines {
  lines: string[];
  gap?: { index: number; bytes: number };
}

export type LinePredicate = (line: string, index: number) => boolean;

/** Returns the failure lines and the last lines of `log`. The cost does not depend on the log size. */
export function readExcerpt(log: LogFile, size: TailSize): string {
  return buildExcerpt(readLines(log), size, isFailureLine);
}

export function isFailureLine(line: string): boolean {
  return FAILURE_LINE.test(line) && !PASS_LINE.test(line);
}

/** Reads the lines of `log` from `position` to the file offset `endOffset`, or to its end. A missing log has none. */
export function readLines(log: LogFile, position = 0, endBytes = END_BYTES, endOffset?: number): LogLines {
  const file = openByteReader(log.path);
  const to = endOffset ?? file.size;
  const extent = readLogExtent(log);
  const from = extent.getFileOffset(position);
  const readRange = (start: number, end: number): string[] => {
    const text = sanitizeText(file.read(start, end).toString()).trimEnd();
    return text === "" ? [] : text.split("\n");
  };
  const gapStart = from + Math.min(START_BYTES, endBytes);
  const gapEnd = to - endBytes;
  if (gapStart >= gapEnd) return { lines: readRange(from, to) };
  const start = readRange(from, gapStart);
  // The gap includes the bytes that were truncated when the log reached its size limit.
  const endPosition = extent.end - (file.size - to);
  const gap = { index: start.length, bytes: endPosition - position - (gapStart - from) - endBytes };
  return { lines: start.concat(readRange(gapEnd, to)), gap };
}

/** Returns an excerpt of at most `size`. If no line satisfies `isRelevant`, the excerpt is the end of the text. */
export function buildExcerpt(text: LogLines, size: TailSize, isRelevant?: LinePredicate): string {
  const { lines } = text;
  const selected = new Map<number, string>();
  let usedChars = OMISSION_NOTICE_CHARS;
  /** Adds a line to the excerpt. Returns false if that would exceed `fraction` of `size`. */
  const selectLine = (
    index: number,
    fraction: number,
    line = truncateEnd(lines[index] ?? "", MAX_LINE_CHARS),
  ): boolean => {
    if (selected.has(index)) return true;
    const addedChars =
      line.length + 1 + (selected.has(index - 1) || selected.has(index + 1) ? 0 : OMISSION_NOTICE_CHARS);
    if (selected.size > 0 && (selected.size >= size.lines * fraction || usedChars + addedChars > size.chars * fraction))
      return false;
    selected.set(index, line);
    usedChars += addedChars;
    return true;
  };
  const selectTail = (fraction: number, shouldSkip?: (line: string) => boolean): void => {
    for (let index = lines.length - 1; index >= 0; index--) {
      const line = truncateStart(lines[index] ?? "", Math.max(MAX_LINE_CHARS, size.chars * TAIL_FRACTION));
      if (!(selected.size > 0 && shouldSkip?.(line)) && !selectLine(index, fraction, line)) return;
    }
  };

  const fullText = lines.length <= size.lines && !text.gap ? lines.join("\n") : undefined;
  if (fullText !== undefined && fullText.length <= size.chars) return fullText;
  // The first failures are the most likely causes, so fewer matches with context are preferred to more without.
  const matchIndexes = isRelevant ? findFirstMatches(lines, isRelevant, Math.ceil(size.lines / 2)) : [];
  const shouldSkip =
    matchIndexes.length > 0 ? (line: string): boolean => NOISE_LINE.test(line) || PASS_LINE.test(line) : undefined;
  selectTail(TAIL_FRACTION, shouldSkip);
  const contexts = matchIndexes.map((matchIndex) => listContextIndexes(lines, matchIndex));
  for (let rank = 0; rank <= LINES_BEFORE + LINES_AFTER; rank++) {
    for (const index of contexts.flatMap((context) => context[rank] ?? [])) selectLine(index, 1);
  }
  selectTail(1, shouldSkip);
  return joinWithOmissionNotices(text, selected);
}

/** Returns the indexes of the first relevant lines. Identical lines count at most `MAX_IDENTICAL_MATCHES` times. */
function findFirstMatches(lines: string[], isRelevant: LinePredicate, maxCount: number): number[] {
  const matchIndexes: number[] = [];
  const occurrenceCounts = new Map<string, number>();
  for (let index = 0; index < lines.length && matchIndexes.length < maxCount; index++) {
    const line = (lines[index] ?? "").slice(0, MAX_LINE_CHARS);
    const occurrenceCount = occurrenceCounts.get(line) ?? 0;
    if (occurrenceCount === MAX_IDENTICAL_MATCHES || !isRelevant(line, index)) continue;
    occurrenceCounts.set(line, occurrenceCount + 1);
    matchIndexes.push(index);
  }
  return matchIndexes;
}

/** Returns `matchIndex` and the indexes around it, in order of priority. The context ends at a passing test. */
function listContextIndexes(lines: string[], matchIndex: number): number[] {
  const listNeighbors = (step: number, count: number): number[] => {
    const indexes = Array.from({ length: count }, (_, n) => matchIndex + step * (n + 1));
    const end = indexes.findIndex((index) => PASS_LINE.test(lines[index] ?? ""));
    return indexes.slice(0, end === -1 ? count : end).filter((index) => !NOISE_LINE.test(lines[index] ?? ""));
  };
  const after = listNeighbors(1, LINES_AFTER);
  return [
    matchIndex,
    ...after.slice(0, LINES_BEFORE),
    ...listNeighbors(-1, LINES_BEFORE),
    ...after.slice(LINES_BEFORE),
  ];
}

function joinWithOmissionNotices({ lines, gap }: LogLines, selected: Map<number, string>): string {
  const parts: string[] = [];
  let nextIndex = 0;
  for (const [index, line] of [...selected].sort(([a], [b]) => a - b)) {
    const skipped = lines.slice(nextIndex, index);
    if (gap && nextIndex <= gap.index && gap.index <= index) {
      const bytes = skipped.reduce((sum, { length }) => sum + length + 1, gap.bytes);
      parts.push(`[… ${formatKilobytes(bytes)} left out …]`);
    } else if (skipped.some((other) => other.trim() !== "")) {
      parts.push(`[… ${formatCount(skipped.length, "line")} left out …]`);
    }
    parts.push(line);
    nextIndex = index + 1;
  }
  return parts.join("\n");
}
