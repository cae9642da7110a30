// Reads the log of a `tty` job as its terminal displays it. The log itself contains the raw output.
import { createRequire } from "node:module";
import { openByteReader } from "../text/byte-reader.ts";
import { type LogFile, readLogExtent } from "../text/capped-log.ts";
import { type LogLines, readLines } from "../text/excerpt.ts";
import { stripControlCodes } from "../text/sanitize.ts";
import { getDistPath } from "../util/paths.ts";
import type { renderScreens, Screen } from "./render-screen.ts";

export const TERMINAL_SIZE = { cols: 160, rows: 40 };

/** Only the end of a log is rendered, which bounds the time and memory of a read. */
const MAX_RENDERED_BYTES = 128 * 1024;
const MAX_RENDERED_LINES = 1000;
/** Leaves room for the rows that wrapping adds. */
const SCROLLBACK_ROWS = MAX_RENDERED_LINES + Math.ceil(MAX_RENDERED_BYTES / TERMINAL_SIZE.cols);
const MAX_CACHED_SCREENS = 20;
const NEWLINE = 0x0a;

interface RenderedLog {
  /** The file offset at which rendering started. */
  startOffset: number;
  before: Screen;
  current: Screen;
}

/** The card and the panel read the same logs several times a second. The key is the log's path. */
const renderCache = new Map<string, RenderedLog & { end: number; offset: number }>();

export function readScreen(log: LogFile): Screen {
  return renderLog(log, 0).current;
}

/**
 * Returns the lines that the output from `position` on has added. If that output redrew earlier lines, as a menu does,
 * the result starts at the top of the screen. Output that precedes the rendered part of the log is only sanitized.
 */
export function readScreenLines(log: LogFile, position: number, endBytes?: number): LogLines {
  const offset = readLogExtent(log).getFileOffset(position);
  const { startOffset, before, current } = renderLog(log, offset);
  if (offset < startOffset) {
    const earlier = readLines(log, position, endBytes, startOffset);
    return { ...earlier, lines: earlier.lines.concat(current.lines) };
  }
  const changedIndex = current.lines.findIndex((line, index) => line !== before.lines[index]);
  if (changedIndex === -1) return { lines: [] };
  const isRedrawn = changedIndex < before.cursorIndex;
  return { lines: current.lines.slice(isRedrawn ? Math.min(changedIndex, current.topIndex) : changedIndex) };
}

/** Returns the screen at the file offset `offset` and at the end of the log. */
function renderLog(log: LogFile, offset: number): RenderedLog {
  const { end } = readLogExtent(log);
  const cached = renderCache.get(log.path);
  if (cached?.end === end && cached.offset === offset) return cached;

  const file = openByteReader(log.path);
  const lastBytes = file.read(Math.max(0, file.size - MAX_RENDERED_BYTES), file.size);
  const bytes = lastBytes.subarray(findRenderStart(lastBytes, lastBytes.length === file.size));
  const startOffset = file.size - bytes.length;
  const splitIndex = Math.max(0, offset - startOffset);
  const chunks = [bytes.subarray(0, splitIndex), bytes.subarray(splitIndex)];
  const screens = loadRenderer()(chunks, { ...TERMINAL_SIZE, scrollback: SCROLLBACK_ROWS });
  // The emulator retains invisible characters such as bidirectional overrides.
  const [before, current] = screens.map((screen) => ({ ...screen, lines: screen.lines.map(stripControlCodes) }));
  const rendered = { startOffset, before: before as Screen, current: current as Screen, end, offset };
  if (renderCache.size >= MAX_CACHED_SCREENS) renderCache.clear();
  renderCache.set(log.path, rendered);
  return rendered;
}

/** Returns the index of the first of the last `MAX_RENDERED_LINES` complete lines in `bytes`. */
function findRenderStart(bytes: Buffer, isWholeLog: boolean): number {
  let newlineIndex = bytes.length;
  for (let lineCount = 0; lineCount < MAX_RENDERED_LINES; lineCount++) {
    newlineIndex = bytes.subarray(0, newlineIndex).lastIndexOf(NEWLINE);
    if (newlineIndex === -1) return isWholeLog ? 0 : bytes.indexOf(NEWLINE) + 1;
  }
  return newlineIndex + 1;
}

function loadRenderer(): typeof renderScreens {
  const path = getDistPath("lib/render-screen.cjs");
  return createRequire(path)(path).renderScreens;
}
