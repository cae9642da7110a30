import { createLineSplitter } from "../../../../text/lines.ts";
import { sanitizeText } from "../../../../text/sanitize.ts";
import { CargoParser } from "./cargo.ts";
import { GoParser } from "./go.ts";
import type { LineParser, ParsedRun } from "./parser.ts";
import { PytestParser } from "./pytest.ts";
import { TapParser } from "./tap.ts";

const MAX_LINE_BYTES = 64 * 1024;
/** Parsing takes a few microseconds per line. Longer output yields no results, because partial results would mislead. */
const MAX_LINE_COUNT = 1_000_000;
const MAX_PACKAGE_COUNT = 1000;
/** `pnpm -r` prints "DIRECTORY SCRIPT$ COMMAND", and then prefixes each output line with "DIRECTORY SCRIPT: ". */
const PNPM_COMMAND_LINE = /^((\S+) [\w:.-]+)\$ /;
const PNPM_OUTPUT_LINE = /^(\S+ [\w:.-]+?):(?: (.*))?$/;

export interface OutputParser {
  write(chunk: Buffer): void;
  finish(): ParsedRun[];
}

/** Returns a parser that passes each line of a command's output to the parsers of the individual runners. */
export function createOutputParser(options: { projectRoot: string; reportDirectory: string }): OutputParser {
  const { projectRoot, reportDirectory } = options;
  const createParsers = (packageDirectory: string): LineParser[] => [
    new PytestParser(reportDirectory, projectRoot),
    new CargoParser(projectRoot),
    new GoParser(),
    new TapParser(projectRoot, packageDirectory),
  ];
  const rootParsers = createParsers("");
  const parsersByPrefix = new Map<string, LineParser[]>();
  let lineCount = 0;

  function dispatchLine(rawLine: string): void {
    lineCount++;
    const line = sanitizeText(rawLine).trimEnd();
    const [, newPrefix, packageDirectory = ""] = PNPM_COMMAND_LINE.exec(line) ?? [];
    if (newPrefix && !parsersByPrefix.has(newPrefix) && parsersByPrefix.size < MAX_PACKAGE_COUNT) {
      parsersByPrefix.set(newPrefix, createParsers(packageDirectory));
    }
    const [, prefix = "", unprefixedLine = ""] = PNPM_OUTPUT_LINE.exec(line) ?? [];
    const packageParsers = parsersByPrefix.get(prefix);
    if (packageParsers) packageParsers.some((parser) => parser.parseLine(unprefixedLine));
    else rootParsers.some((parser) => parser.parseLine(line));
  }

  const splitLines = createLineSplitter(dispatchLine, { maxBytes: MAX_LINE_BYTES });
  return {
    write(chunk: Buffer): void {
      if (lineCount <= MAX_LINE_COUNT) splitLines(chunk);
    },
    finish(): ParsedRun[] {
      if (lineCount > MAX_LINE_COUNT) return [];
      splitLines(Buffer.from("\n"));
      return [rootParsers, ...parsersByPrefix.values()].flat().flatMap((parser) => parser.finish());
    },
  };
}
