// Renders reports as Markdown. Untrusted text appears only as code, or after safe-markdown.ts has escaped it.

import { escapeHtml } from "../../text/escape-html.ts";
import { formatCodeBlock } from "../../text/fence.ts";
import { sanitizeText } from "../../text/sanitize.ts";
import { LIMITS } from "../../util/limits.ts";
import type { Block, TableCell } from "./blocks.ts";
import { formatBars } from "./metric-chart.ts";
import { parseProse } from "./prose.ts";
import type { PatchBudget, Report } from "./report-model.ts";
import { renderCodeSpan, renderInline, renderProse, renderTableCell } from "./safe-markdown.ts";
import { formatLocalTime } from "./status.ts";

/** GitHub limits a pull request description to 65,536 characters, so the diffs of single rounds are omitted. */
export const MARKDOWN_PATCH_BUDGET: PatchBudget = { taskChars: LIMITS.markdownPatchChars, roundsChars: 0 };

/** `overview` precedes the reports. */
export function renderMarkdown(reports: Report[], overview?: Block): string {
  return [...(overview ? [renderMarkdownBlock(overview)] : []), ...reports.map(renderReport)].join("\n\n---\n\n");
}

function renderReport({ slug, state, reason, facts, blocks }: Report): string {
  const head = [`# ${renderCodeSpan(slug)}: ${state}`, renderProse(parseProse(reason)), facts.join(" · ")];
  return [...head, ...blocks.map(renderMarkdownBlock)].filter(Boolean).join("\n\n");
}

export function renderMarkdownBlock(block: Block): string {
  switch (block.kind) {
    case "heading":
      return `## ${block.text}${block.state ? `: ${block.state}` : ""}`;
    case "subject":
      return `### ${renderInline(block.text)}`;
    case "prose":
      return prependLabel(block.label, renderProse(parseProse(block.text, block.maxChars)));
    case "points":
    case "warnings":
      return block.items.map((item) => `- ${renderInline(item)}`).join("\n");
    case "text":
      return prependLabel(block.label, formatCodeBlock(sanitizeText(block.text), "text"));
    case "list":
      return prependLabel(block.label, block.items.map((item) => `- ${renderCodeSpan(item)}`).join("\n"));
    case "folded": {
      const body = formatCodeBlock(sanitizeText(block.text), block.isDiff ? "diff" : "text");
      return `<details><summary>${escapeHtml(block.label)}</summary>\n\n${body}\n\n</details>`;
    }
    case "table":
      return [block.header, block.header.map(() => "---"), ...block.rows.map((row) => row.map(renderCell))]
        .map((row) => `| ${row.join(" | ")} |`)
        .join("\n");
    case "chart":
      return formatCodeBlock(formatBars(block.bars), "text");
    case "timeline":
      return block.events
        .map(({ at, title, state, detail }) =>
          `- ${formatLocalTime(at)} **${title}${state ? `: ${state}` : ""}** ${renderInline(detail)}`.trim(),
        )
        .join("\n");
  }
}

function prependLabel(label: string | undefined, body: string): string {
  return label ? `**${label}**\n\n${body}` : body;
}

function renderCell(cell: TableCell): string {
  if (typeof cell === "string") return renderTableCell(cell);
  return "badge" in cell ? cell.badge : `${renderCodeSpan(cell.slug)}: ${renderTableCell(cell.subject)}`;
}
