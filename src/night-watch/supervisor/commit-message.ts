// Pure functions that build a commit message from the worker's description of a change.
import { formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { MAX_SUBJECT_CHARS, parseDescription } from "../report/change-description.ts";

const LINE_WIDTH = 72;
const LINE_TO_WRAP = new RegExp(`(?=.{${LINE_WIDTH + 1}})(.{1,${LINE_WIDTH}}) +`, "g");
const MAX_BODY_CHARS = 5000;
const CONVENTIONAL = /^[a-z]+(\([^)]*\))?!?: \S/;

export interface CommitMessageInput {
  summary: string;
  paths: string[];
  /** Identifies the task and the round. */
  trailer: string;
  /** Whether the subject needs a Conventional Commits prefix such as "fix: ". */
  isConventional: boolean;
}

export function isConventional(subject: string): boolean {
  return CONVENTIONAL.test(subject);
}

export function buildCommitMessage({ summary, paths, trailer, isConventional: needsType }: CommitMessageInput): string {
  const { subject, body } = parseDescription(summary) ?? { subject: `Change ${formatPathList(paths, 3)}`, body: "" };
  const prefixedSubject =
    needsType && !isConventional(subject)
      ? `chore: ${subject.replace(/^\p{Lu}(?=\p{Ll})/u, (first) => first.toLowerCase())}`
      : subject;
  // The body repeats a subject that has to be truncated.
  const fullBody = prefixedSubject.length > MAX_SUBJECT_CHARS ? `${subject}.\n\n${body}`.trim() : body;
  const wrappedBody = truncateEnd(fullBody, MAX_BODY_CHARS).replace(LINE_TO_WRAP, "$1\n");
  return [formatSingleLine(prefixedSubject, MAX_SUBJECT_CHARS), wrappedBody, trailer].filter(Boolean).join("\n\n");
}
