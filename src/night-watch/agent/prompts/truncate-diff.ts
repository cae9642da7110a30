// Truncates a diff file by file, so that one large file, such as a lockfile, cannot hide the changes to the others.

import { formatCount } from "../../../text/format.ts";
import { createLineSplitter } from "../../../text/lines.ts";
import { type SnapshotRange, streamPatch } from "../../git/diff.ts";
import { createFileClassifier, isGeneratedFile } from "../../verify/file-kinds.ts";

const MAX_LINE_CHARS = 1000;
const MIN_FILE_BUDGET_CHARS = 300;
/** The largest fraction of the budget that generated files get, even if the other files leave more unused. */
const GENERATED_BUDGET_FRACTION = 0.1;
const MAX_FILES = 5000;

/** The order in which files appear in the truncated diff. */
const RANKS = { changedTest: 0, source: 1, newTest: 2, generated: 3 };

const classifyFile = createFileClassifier({ testFiles: [], scripts: [] });

export interface FilePatch {
  path: string;
  /** The leading lines of the file's patch. */
  lines: string[];
  /** The number of lines in the complete patch. */
  lineCount: number;
}

export interface TruncatedPatch {
  text: string;
  isTruncated: boolean;
}

/** Reads the start of each file's patch: as much as `truncatePatches` is likely to use for the same `maxChars`. */
export async function readFilePatches(
  range: SnapshotRange,
  maxChars: number,
  flags: string[] = [],
): Promise<FilePatch[]> {
  const files: FilePatch[] = [];
  const controller = new AbortController();
  let storedChars = 0;
  const onLine = (line: string): void => {
    if (line.startsWith("diff --git ")) {
      files.push({ path: /.* "?b\/(.*?)"?$/.exec(line)?.[1] ?? "", lines: [], lineCount: 0 });
      if (files.length >= MAX_FILES) controller.abort();
      storedChars = 0;
    }
    const file = files.at(-1);
    if (!file) return;
    file.lineCount++;
    // The limit shrinks as the number of files grows, which bounds the memory used.
    const maxFileChars = Math.max(MIN_FILE_BUDGET_CHARS, (100 * maxChars) / (100 + files.length));
    if (storedChars > maxFileChars) return;
    storedChars += Math.min(line.length, MAX_LINE_CHARS);
    file.lines.push(line.length > MAX_LINE_CHARS ? `${line.slice(0, MAX_LINE_CHARS)}…` : line);
  };
  const onStdout = createLineSplitter(onLine, { maxBytes: 16 * 1024 * 1024 });
  await streamPatch(range, { onStdout, signal: controller.signal }, flags);
  return files;
}

/** Joins the patches into about `maxChars` characters, ordered by `RANKS`. Renames without changes are omitted. */
export function truncatePatches(files: FilePatch[], maxChars: number): TruncatedPatch {
  const rankedFiles = files
    .filter(({ lines }) => lines[1] !== "similarity index 100%")
    .sort((a, b) => getRank(a) - getRank(b));
  const { authored = [], generated = [] } = Object.groupBy(rankedFiles, (file) =>
    getRank(file) === RANKS.generated ? "generated" : "authored",
  );
  const generatedPatches = distributeBudget(generated, maxChars * GENERATED_BUDGET_FRACTION);
  const generatedChars = generatedPatches.reduce((sum, { text }) => sum + text.length, 0);
  const patches = [...distributeBudget(authored, maxChars - generatedChars), ...generatedPatches];
  return {
    text: patches.map(({ text }) => text).join("\n"),
    isTruncated: patches.length < rankedFiles.length || patches.some(({ isTruncated }) => isTruncated),
  };
}

function getRank({ path, lines }: FilePatch): number {
  if (classifyFile(path) === "test" && !lines[1]?.startsWith("new file")) return RANKS.changedTest;
  if (isGeneratedFile(path)) return RANKS.generated;
  return classifyFile(path) === "test" ? RANKS.newTest : RANKS.source;
}

/** Divides `budgetChars` equally among the files. Budget that a small file does not use goes to the larger ones. */
function distributeBudget(files: FilePatch[], budgetChars: number): TruncatedPatch[] {
  const includedFiles = files.slice(0, Math.floor(budgetChars / MIN_FILE_BUDGET_CHARS));
  const countChars = ({ lines }: FilePatch): number => lines.join("\n").length;
  const patches = new Map<FilePatch, TruncatedPatch>();
  let remainingChars = budgetChars;
  for (const file of includedFiles.toSorted((a, b) => countChars(a) - countChars(b))) {
    const patch = truncatePatch(file, remainingChars / (includedFiles.length - patches.size));
    patches.set(file, patch);
    remainingChars -= patch.text.length;
  }
  return includedFiles.flatMap((file) => patches.get(file) ?? []);
}

function truncatePatch({ lines, lineCount }: FilePatch, maxChars: number): TruncatedPatch {
  let usedChars = 0;
  const outputLines = lines.filter((line, index) => {
    usedChars += line.length + 1;
    return index === 0 || usedChars <= maxChars + 1;
  });
  const omittedCount = lineCount - outputLines.length;
  if (omittedCount > 0) outputLines.push(`[… ${formatCount(omittedCount, "more line")} …]`);
  return { text: outputLines.join("\n"), isTruncated: omittedCount > 0 };
}
