// The `report`, `diff` and `log` subcommands.

import { resolve } from "node:path";
import { getTaskRange, readDiffStat, type SnapshotRange, streamPatch } from "../../night-watch/git/diff.ts";
import { ObjectStore } from "../../night-watch/git/object-store.ts";
import type { Block } from "../../night-watch/report/blocks.ts";
import { HTML_PATCH_BUDGET, renderHtml } from "../../night-watch/report/html.ts";
import { buildLogBlocks, formatLog, readLogs } from "../../night-watch/report/log.ts";
import { MARKDOWN_PATCH_BUDGET, renderMarkdown } from "../../night-watch/report/markdown.ts";
import { addMergeStatuses } from "../../night-watch/report/merge-status.ts";
import { buildOverviewTable } from "../../night-watch/report/overview.ts";
import { renderPullRequestBody } from "../../night-watch/report/pull-request.ts";
import { buildReport, type Report } from "../../night-watch/report/report-model.ts";
import { readTaskView } from "../../night-watch/report/task-view.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { getCompletedRound } from "../../night-watch/state/manifest.ts";
import { isSameSnapshot } from "../../night-watch/state/rounds.ts";
import { formatCount } from "../../text/format.ts";
import { createLineSplitter } from "../../text/lines.ts";
import { UsageError } from "../../util/errors.ts";
import { writeAtomic } from "../../util/files.ts";
import { expandHome } from "../../util/paths.ts";
import { findCurrentTask, listTasksForAllFlag, print } from "./context.ts";

type Flags = { round?: string; html?: string; pr?: boolean; all?: boolean; stat?: boolean };

export async function runReport(slug: string | undefined, { html, pr, all }: Flags): Promise<void> {
  if (pr && (all || html !== undefined))
    throw new UsageError("--pr cannot be combined with --all or --html, because it prints Markdown for one task.");
  if (pr) return print(await renderPullRequestBody(readTaskView(findCurrentTask(slug))));
  const tasks = all ? listTasksForAllFlag(slug) : [];
  const views = (tasks.length > 0 ? tasks : [findCurrentTask(slug)]).map((task) => readTaskView(task));
  await addMergeStatuses(views);
  const overview = all ? await buildOverviewTable(views) : undefined;
  const reports: Report[] = [];
  for (const view of views) {
    reports.push(await buildReport(view, html === undefined ? MARKDOWN_PATCH_BUDGET : HTML_PATCH_BUDGET));
  }
  if (html === undefined) print(renderMarkdown(reports, overview));
  else writeHtmlFile(html, renderHtml(reports, overview));
}

export async function runDiff(slug: string | undefined, { round, stat }: Flags): Promise<void> {
  const range = getDiffRange(findCurrentTask(slug), round);
  if (!range || isSameSnapshot(range.from, range.to)) {
    process.stderr.write("No completed round has changed any file.\n");
    return;
  }
  if (stat) return print(await readDiffStat(range));
  // A pipe receives the exact patch, which `git apply` accepts. Output to a terminal has escape sequences removed.
  if (process.stdout.isTTY)
    await streamPatch(range, { onStdout: createLineSplitter(print, { maxBytes: Number.POSITIVE_INFINITY }) });
  else await streamPatch(range, { onStdout: (chunk) => process.stdout.write(chunk) }, ["--binary"]);
}

function getDiffRange(task: TaskDirectory, n: string | undefined): SnapshotRange | undefined {
  const manifest = task.readManifest();
  if (n === undefined) return getTaskRange(task, manifest);
  const { base, acceptedBase, end } = getCompletedRound(manifest, n);
  return { store: new ObjectStore(task), from: acceptedBase ?? base, to: end };
}

export async function runLog(slug: string | undefined, { round, html }: Flags): Promise<void> {
  const { task, rounds, state, warnings, end } = readTaskView(findCurrentTask(slug));
  const requestedRounds = rounds.filter(({ n }) => round === undefined || String(n) === round);
  if (requestedRounds.length === 0)
    throw new Error(
      `${task.slug} has no round ${round ?? "yet"}. It has started ${formatCount(rounds.length, "round")}.`,
    );
  const blocks: Block[] = warnings.length > 0 ? [{ kind: "warnings", items: warnings }] : [];
  for (const { n } of requestedRounds) {
    const logs = await readLogs(task, n);
    if (html === undefined) print(...logs.map(formatLog));
    else blocks.push(...logs.flatMap(buildLogBlocks));
  }
  if (html !== undefined)
    writeHtmlFile(
      html,
      renderHtml([
        { slug: task.slug, state, hasWarnings: warnings.length > 0, reason: end?.reason ?? "", facts: [], blocks },
      ]),
    );
}

function writeHtmlFile(file: string, html: string): void {
  const path = resolve(expandHome(file));
  writeAtomic(path, html);
  print(`Wrote ${path}`);
}
