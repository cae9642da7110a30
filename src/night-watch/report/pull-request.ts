// Renders a pull request description for a reader who did not start the task. It has no usage and no round history.

import { describeChange, getTaskRange, listChanges } from "../git/diff.ts";
import { type Block, buildListBlock, buildProseBlock, buildSection } from "./blocks.ts";
import { renderMarkdownBlock } from "./markdown.ts";
import { buildPlanBlocks } from "./plan-table.ts";
import { redactSecrets } from "./redact.ts";
import {
  buildDescriptionBlocks,
  buildEvidenceBlocks,
  buildFindingSections,
  buildReviewBlocks,
} from "./result-sections.ts";
import { renderCodeSpan } from "./safe-markdown.ts";
import type { TaskView } from "./task-view.ts";

const MAX_GOAL_CHARS = 3000;
const MAX_NOTE_CHARS = 1000;
const MAX_NOTES = 5;
const MAX_FILES = 15;
/** GitHub limits a description to 65,536 characters. */
const MAX_BODY_CHARS = 60_000;
const OMITTED_BLOCK = "(This part is too long. `night-watch report` prints it.)";

export async function renderPullRequestBody(view: TaskView): Promise<string> {
  const { task, manifest, state, notes } = view;
  const { slug, after } = manifest;
  const descriptionBlocks = buildDescriptionBlocks(view);
  const blocks = [
    ...buildProseBlock(state !== "DONE" && `This work is not finished. The state of its task is ${state}.`),
    ...buildSection("What changed", [
      ...(descriptionBlocks.length > 0 ? descriptionBlocks : await buildFileList(view)),
      ...buildProseBlock(
        after?.onItsBranch &&
          `The branch builds on that of ${renderCodeSpan(after.slug)}, which is not described here.`,
      ),
    ]),
    ...buildSection("Why", [
      ...buildProseBlock(task.readGoal(), { maxChars: MAX_GOAL_CHARS }),
      ...notes
        .slice(-MAX_NOTES)
        .flatMap(({ text }) => buildProseBlock(text, { label: "Added later", maxChars: MAX_NOTE_CHARS })),
    ]),
    ...buildSection("Evidence", [
      ...buildPlanBlocks(view.plan, { includesCost: false }),
      ...buildEvidenceBlocks(view),
      ...buildReviewBlocks(view),
    ]),
    ...buildFindingSections(view),
  ];
  // Secrets are redacted first, because escaping would change their text.
  const parts = (await redactSecrets(view, blocks)).map(renderMarkdownBlock);
  const footer = `Written by a coding agent in the night watch task ${renderCodeSpan(slug)}.`;
  return [...omitLongestParts(parts), "---", footer].join("\n\n");
}

async function buildFileList({ task, manifest }: TaskView): Promise<Block[]> {
  const range = getTaskRange(task, manifest);
  const files = (range ? await listChanges(range) : []).map((change) => describeChange(change));
  return buildListBlock(files, undefined, MAX_FILES);
}

/** Omits whole parts, since a truncated part could end inside a code span and expose its content as markup. */
function omitLongestParts(parts: string[]): string[] {
  const lengths = parts.map(({ length }) => length);
  const longest = Math.max(...lengths);
  if (parts.join("\n\n").length <= MAX_BODY_CHARS || longest <= OMITTED_BLOCK.length) return parts;
  return omitLongestParts(parts.with(lengths.indexOf(longest), OMITTED_BLOCK));
}
