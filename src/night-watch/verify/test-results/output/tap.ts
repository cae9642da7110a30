// Finds the TAP streams in a command's output, which may hold several of them between other text.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { appendOutputLine, type LineParser, type ParsedRun } from "./parser.ts";
import { TapStream } from "./tap-stream.ts";

const VERSION_LINE = /^TAP version \d+$/;
const PLAN_LINE = /^1\.\.\d+(?: #.*)?$/;
const TEST_POINT_LINE = /^(?:not )?ok (\d+)\b/;
/** prove prints this line before each file's stream. With --timer, it starts with the time. */
const PROVE_FILE_LINE = /^(?:\[[\d:]+\] )?(\S+) \.{2,}(?: |$)/;

export class TapParser implements LineParser {
  readonly #projectRoot: string;
  readonly #packageDirectory: string;
  readonly #runs: ParsedRun[] = [];
  #stream: TapStream | undefined;
  #hasPlan = false;
  #lastPointNumber = 0;
  /** The file that prove is running, and the output that precedes its first test. */
  #proveFile: { path: string; output?: string } | undefined;

  /** `packageDirectory` is the runner's working directory relative to `projectRoot`, or "" if it is unknown. */
  constructor(projectRoot: string, packageDirectory: string) {
    this.#projectRoot = projectRoot;
    this.#packageDirectory = packageDirectory;
  }

  parseLine(line: string): boolean {
    if (this.#parseProveLine(line)) return true;
    const isPlan = PLAN_LINE.test(line);
    const pointNumber = Number(TEST_POINT_LINE.exec(line)?.[1] ?? 0);
    const isRestart = pointNumber === 1 && this.#lastPointNumber > 0;
    if (VERSION_LINE.test(line) || (isPlan && this.#hasPlan) || isRestart) this.#endStream();
    if (!this.#stream && (VERSION_LINE.test(line) || isPlan || pointNumber === 1 || line.startsWith("# Subtest: "))) {
      const findFile = (path: string): string | undefined => this.#findProjectFile(path);
      this.#stream = new TapStream({ file: this.#proveFile?.path, title: this.#packageDirectory, findFile });
    }
    if (!this.#stream) return false;
    this.#stream.writeLine(line);
    this.#hasPlan ||= isPlan;
    this.#lastPointNumber = pointNumber || this.#lastPointNumber;
    // A plan that follows the test points ends the stream.
    if (isPlan && this.#lastPointNumber > 0) this.#endStream();
    return true;
  }

  finish(): ParsedRun[] {
    this.#endStream();
    return this.#runs;
  }

  #findProjectFile(path: string): string | undefined {
    const file = path.startsWith("/") ? path : join(this.#projectRoot, this.#packageDirectory, path);
    return existsSync(file) ? file : undefined;
  }

  #parseProveLine(line: string): boolean {
    const [, path] = PROVE_FILE_LINE.exec(line) ?? [];
    const file = path && (this.#findProjectFile(path) ?? (path.endsWith(".t") ? path : undefined));
    if (file) {
      this.#endStream();
      this.#proveFile = { path: file };
      return true;
    }
    if (!this.#proveFile) return false;
    const { path: currentFile, output = line } = this.#proveFile;
    const hasRunNoTest =
      line === "No subtests run" || (line.startsWith("Failed ") && this.#lastPointNumber === 0 && this.#hasPlan);
    if (hasRunNoTest) this.#runs.push({ records: [{ type: "loadError", file: currentFile, output }] });
    // These lines are prove's own verdict on the file.
    if (hasRunNoTest || /^(?:ok(?: {2,}\d+ ms.*)?|Failed \d+\/\d+ subtests|Result: \w+)$/.test(line)) {
      this.#endStream();
      this.#proveFile = undefined;
      return true;
    }
    this.#proveFile.output = appendOutputLine(this.#proveFile.output, line);
    return false;
  }

  #endStream(): void {
    if (this.#stream) this.#runs.push(this.#stream.finish());
    this.#stream = undefined;
    this.#hasPlan = false;
    this.#lastPointNumber = 0;
  }
}
