// Builds the reviewer's patch. Changes of whitespace get only the space that all other changes leave unused.

import type { SnapshotRange } from "../../git/diff.ts";
import { type FilePatch, readFilePatches, type TruncatedPatch, truncatePatches } from "./truncate-diff.ts";

const IGNORE_WHITESPACE_FLAGS = ["--ignore-all-space", "--ignore-blank-lines"];
const INDENTATION_IS_SYNTAX = /\.(pyi?|ya?ml|mk|hs|elm|fs|nim|coffee|sass|pug|haml|slim|gd)$|(^|\/)(GNU)?makefile$/i;
/** A complete patch is shown as it is, unless whitespace takes more than this fraction of the budget. */
const MAX_WHITESPACE_FRACTION = 0.1;

export interface ReviewPatch extends TruncatedPatch {
  ignoresWhitespace: boolean;
  /** If `text` ignores whitespace: the exact patches of the files whose meaning depends on it. */
  whitespaceText: string;
}

export async function buildReviewPatch(range: SnapshotRange, maxChars: number): Promise<ReviewPatch> {
  const [exactFiles, reducedFiles] = await Promise.all([
    readFilePatches(range, maxChars),
    readFilePatches(range, maxChars, IGNORE_WHITESPACE_FLAGS),
  ]);
  const [exact, reduced] = [truncatePatches(exactFiles, maxChars), truncatePatches(reducedFiles, maxChars)];
  const reducedLineCounts = new Map(reducedFiles.map(({ path, lineCount }) => [path, lineCount]));
  const hasWhitespaceChanges = ({ path, lineCount }: FilePatch): boolean => lineCount !== reducedLineCounts.get(path);
  const whitespaceFiles = exactFiles.filter(hasWhitespaceChanges);
  const isWhitespaceSmall = exact.text.length - reduced.text.length <= maxChars * MAX_WHITESPACE_FRACTION;
  if (whitespaceFiles.length === 0 || (isWhitespaceSmall && !exact.isTruncated))
    return { ...exact, ignoresWhitespace: false, whitespaceText: "" };

  const sensitiveFiles = whitespaceFiles.filter(({ path }) => INDENTATION_IS_SYNTAX.test(path));
  const whitespaceText = truncatePatches(sensitiveFiles, Math.max(0, maxChars - reduced.text.length)).text;
  return { text: reduced.text, isTruncated: true, ignoresWhitespace: true, whitespaceText };
}
