// Renders terminal output with a terminal emulator. This file is a separate bundle, which only `tty` jobs load.
import xterm from "@xterm/headless";

export interface Screen {
  /** The scrollback and the visible rows, without trailing blank lines. Wrapped rows are joined. */
  lines: string[];
  /** The index in `lines` of the first visible row. */
  topIndex: number;
  /** The index in `lines` of the cursor's row. It is past the end if that row and all later ones are blank. */
  cursorIndex: number;
  isCursorHidden: boolean;
  /** Whether the program expects arrow keys as `ESC O A` instead of `ESC [ A`. */
  hasApplicationCursorKeys: boolean;
}

/** The public API has no synchronous write and does not expose the cursor's visibility. */
interface TerminalCore {
  writeSync(data: Uint8Array): void;
  coreService: { isCursorHidden: boolean };
}

/** Matches the sequences that repeat a character, a scroll, a line operation or a tab at least 1,000 times. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern matches an ANSI escape sequence.
const LARGE_REPEAT_COUNT = /(?<=\x1b\[)\d{4,}(?=[\d;]*[bILMSTZ])/g;

/** Writes each of `chunks` to one terminal, and returns the screen after each. */
export function renderScreens(chunks: Buffer[], options: { cols: number; rows: number; scrollback: number }): Screen[] {
  const terminal = new xterm.Terminal({ ...options, allowProposedApi: true, convertEol: true, logLevel: "off" });
  const core = (terminal as unknown as { _core: TerminalCore })._core;
  try {
    return chunks.map((chunk) => {
      // The emulator loops over a repeat count, so one short sequence could block the process for minutes.
      const text = chunk.toString("latin1").replace(LARGE_REPEAT_COUNT, String(options.cols));
      if (text) core.writeSync(Buffer.from(text, "latin1"));
      return {
        ...readBuffer(terminal.buffer.active),
        isCursorHidden: core.coreService.isCursorHidden,
        hasApplicationCursorKeys: terminal.modes.applicationCursorKeysMode,
      };
    });
  } finally {
    terminal.dispose();
  }
}

function readBuffer(buffer: xterm.IBuffer): Pick<Screen, "lines" | "topIndex" | "cursorIndex"> {
  const lines: string[] = [];
  let topIndex = 0;
  let cursorIndex = 0;
  for (let rowIndex = 0; rowIndex < buffer.length; rowIndex++) {
    const row = buffer.getLine(rowIndex);
    const precedingText = row?.isWrapped ? (lines.pop() ?? "") : "";
    if (rowIndex === buffer.baseY) topIndex = lines.length;
    if (rowIndex === buffer.baseY + buffer.cursorY) cursorIndex = lines.length;
    lines.push(precedingText + (row?.translateToString(true) ?? ""));
  }
  const lineCount = lines.findLastIndex((line) => line.trim() !== "") + 1;
  return { lines: lines.slice(0, lineCount).map((line) => line.trimEnd()), topIndex, cursorIndex };
}
