// Selects the lines of a job's log that are sent to the model.

import { setImmediate as nextTick } from "node:timers/promises";
import { openByteReader } from "../text/byte-reader.ts";
import { type LogExtent, readLogExtent } from "../text/capped-log.ts";
import { buildExcerpt, isFailureLine, type LinePredicate, type LogLines, readLines } from "../text/excerpt.ts";
import { formatCount, formatKilobytes } from "../text/format.ts";
import { isPlainAscii, sanitizeText } from "../text/sanitize.ts";
import { searchLines } from "../text/search.ts";
import { readTail, type TailSize } from "../text/tail.ts";
import { truncateEnd, truncateStart } from "../text/truncate.ts";
import { getJobFilePath, getLogFile, type Job, type JobMatch } from "./job.ts";
import { readScreen, readScreenLines, TERMINAL_SIZE } from "./screen.ts";

export const WAKE_LINE_COUNT = 15;
const CHARS_PER_LINE = 160;
const MIN_TAIL_CHARS = 1000;
const MAX_TAIL_CHARS = 50_000;
/** Line limit for a failed job. It is higher so that assertion details fit. */
const FAILURE_LINE_COUNT = 50;
const SINGLE_MATCH_LINE_COUNT = 15;
const REPEATED_MATCH_LINE_COUNT = 40;
/** Number of bytes that are read from the end of a log when no search is needed. */
const TAIL_READ_BYTES = 64 * 1024;
const MATCH_PREFIX_CHARS = 200;
const GREP_CHUNK_BYTES = 256 * 1024;
const MAX_GREP_LINE_CHARS = 300;
const NEWLINE = 0x0a;

export interface JobOutput {
  text: string;
  /** Whether `text` omits or shortens part of the requested range of the log. */
  isCut: boolean;
  /** The position of the end of the log when it was read. */
  end: number;
  hasFailureLines?: boolean;
}

export function getTailSize(lineCount: number): TailSize {
  return { lines: lineCount, chars: Math.min(Math.max(lineCount * CHARS_PER_LINE, MIN_TAIL_CHARS), MAX_TAIL_CHARS) };
}

export function readJobLogExtent(job: Job): LogExtent {
  return readLogExtent(getLogFile(job));
}

/** Returns the last `lineCount` lines without omission markers, so that a script can parse them. */
export function readLogTail(job: Job, lineCount: number): string {
  const size = getTailSize(lineCount);
  if (!job.tty) return readTail(getJobFilePath(job, "log"), size);
  return truncateStart(readScreen(getLogFile(job)).lines.slice(-lineCount).join("\n"), size.chars);
}

/** Returns the last `lineCount` lines after `position`, preceded by a marker if lines were omitted. */
export function readTailSince(job: Job, position: number, lineCount: number): JobOutput {
  return buildJobOutput(readJobLines(job, position, TAIL_READ_BYTES), lineCount);
}

/**
 * Like `readTailSince`, but a running `tty` job shows at least a full screen. For a job that has ended without being
 * stopped, the excerpt also includes the lines that report a failure, because a pipeline can hide the exit code.
 */
export function readOutputSince(job: Job, position: number, lineCount: number): JobOutput {
  if (!job.end) return readTailSince(job, position, job.tty ? Math.max(lineCount, TERMINAL_SIZE.rows) : lineCount);
  if (job.end.ending.kind === "stopped") return readTailSince(job, position, lineCount);
  const logLines = readJobLines(job, position);
  if (!logLines.lines.some(isFailureLine)) return buildJobOutput(logLines, lineCount);
  return { ...buildJobOutput(logLines, FAILURE_LINE_COUNT, isFailureLine), hasFailureLines: true };
}

/** Returns the latest occurrence of each of `matchedLines` after `position`, with its context and the end of the log. */
export function readMatchContext(job: Job, position: number, matchedLines: string[]): JobOutput {
  const logLines = readJobLines(job, position);
  const lineCount = job.repeat ? REPEATED_MATCH_LINE_COUNT : SINGLE_MATCH_LINE_COUNT;
  const prefixes = listMatchPrefixes(matchedLines).slice(0, lineCount / 2);
  const indexes = new Set(prefixes.map((prefix) => logLines.lines.findLastIndex((line) => line.includes(prefix))));
  return buildJobOutput(logLines, lineCount, (_, index) => indexes.has(index));
}

/** Returns the output that was stored with `match`. */
export function getStoredMatchOutput({ output = "", isCut = true, until }: JobMatch): JobOutput {
  return { text: output, isCut, end: until };
}

/** Returns the texts by which `matchedLines` are found again. A line can be matched before it is complete. */
export function listMatchPrefixes(matchedLines: string[]): string[] {
  return matchedLines.map((line) => line.slice(0, MATCH_PREFIX_CHARS).trim()).filter(Boolean);
}

/** Returns the position from which the end wake shows the log. Match wakes have shown the earlier part. */
export function getEndOutputPosition({ repeat, match }: Job): number {
  return repeat ? (match?.until ?? 0) : 0;
}

function readJobLines(job: Job, position: number, endBytes?: number): LogLines & { end: number } {
  const { end } = readJobLogExtent(job);
  const read = job.tty ? readScreenLines : readLines;
  return { ...read(getLogFile(job), position, endBytes), end };
}

function buildJobOutput(
  logLines: LogLines & { end: number },
  lineCount: number,
  isRelevant?: LinePredicate,
): JobOutput {
  const { lines, gap, end } = logLines;
  const text = buildExcerpt(logLines, getTailSize(lineCount), isRelevant);
  return { text, end, isCut: gap !== undefined || lines.length > lineCount || text !== lines.join("\n") };
}

/** Searches the whole log. Returns the last `maxCount` matching lines, numbered, and a summary with the match count. */
export async function grepLog(job: Job, pattern: RegExp, maxCount: number): Promise<JobOutput & { summary: string }> {
  const { end, truncatedBytes } = readJobLogExtent(job);
  let found: string[] = [];
  let matchCount = 0;
  let lineNumber = 1;
  for await (const bytes of readLineAlignedChunks(getJobFilePath(job, "log"))) {
    const text = isPlainAscii(bytes) ? bytes.toString("latin1") : sanitizeText(bytes.toString());
    const [matches] = (await searchLines([text], pattern, Number.POSITIVE_INFINITY)) ?? [];
    if (!matches) throw new Error(`grep pattern ${pattern} took too long to match. Simplify the pattern.`);
    const numbered = matches
      .slice(-maxCount)
      .map(({ index, line }) => `${lineNumber + index}: ${truncateEnd(line, MAX_GREP_LINE_CHARS)}`);
    found = [...found, ...numbered].slice(-maxCount);
    matchCount += matches.length;
    lineNumber += countNewlines(bytes);
  }
  found = found.slice(-Math.floor(MAX_TAIL_CHARS / Math.max(1, ...found.map(({ length }) => length))));
  const truncationSuffix = matchCount > found.length ? `; these are the last ${found.length}` : "";
  const sizeLimitNotice = truncatedBytes
    ? ` The log size limit removed ${formatKilobytes(truncatedBytes)} from its middle, which was not searched.`
    : "";
  return {
    summary: `grep matched ${formatCount(matchCount, "line")}${truncationSuffix}.${sizeLimitNotice}`,
    text: found.join("\n"),
    isCut: matchCount > found.length || found.some((line) => line.endsWith("…")),
    end,
  };
}

/**
 * Yields a file in chunks that end at a newline, unless a line exceeds the chunk size. Yields to the event loop after
 * each chunk.
 */
async function* readLineAlignedChunks(path: string): AsyncGenerator<Buffer> {
  const file = openByteReader(path);
  for (let start = 0; start < file.size; await nextTick()) {
    const bytes = file.read(start, start + GREP_CHUNK_BYTES);
    const isLast = start + bytes.length === file.size;
    const chunk = isLast ? bytes : bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1 || bytes.length);
    start += chunk.length;
    yield chunk;
  }
}

function countNewlines(bytes: Buffer): number {
  let matchCount = 0;
  for (let index = 0; index < bytes.length; index++) if (bytes[index] === NEWLINE) matchCount++;
  return matchCount;
}
