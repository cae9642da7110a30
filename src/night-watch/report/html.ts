// Renders reports as one self-contained HTML page, whose Content-Security-Policy forbids scripts and network requests.

import { escapeHtml } from "../../text/escape-html.ts";
import { formatCount } from "../../text/format.ts";
import { LIMITS } from "../../util/limits.ts";
import type { Block, TableCell, TimelineEvent } from "./blocks.ts";
import { STYLE } from "./html-style.ts";
import type { Bar } from "./metric-chart.ts";
import { type ProseNode, parseProse, parseSpans } from "./prose.ts";
import type { PatchBudget, Report } from "./report-model.ts";
import { formatLocalTime } from "./status.ts";

export const HTML_PATCH_BUDGET: PatchBudget = { taskChars: LIMITS.htmlPatchChars, roundsChars: LIMITS.htmlPatchChars };

const STATE_CLASSES: Record<string, string> = {
  DONE: "good",
  PASS: "good",
  accepted: "good",
  merged: "good",
  mergeable: "good",
  applied: "good",
  skipped: "bad",
  conflicting: "bad",
  FAIL: "bad",
  CRASHED: "bad",
  HALT_ERROR: "bad",
};
const DIFF_LINE_CLASSES: [RegExp, string][] = [
  [/^diff --git /, "file"],
  [/^(@@|index |--- (a\/|\/dev)|\+\+\+ (b\/|\/dev))/, "meta"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** `overview` precedes the reports. */
export function renderHtml(reports: Report[], overview?: Block): string {
  const title = reports.map(({ slug, state }) => `${slug}: ${state}`).join(", ");
  const parts = [
    ...(overview ? [renderElement("h1", formatCount(reports.length, "task")), renderBlock(overview)] : []),
    ...reports.flatMap((report) => [renderHeader(report), ...report.blocks.map(renderBlock)]),
  ];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
<main>
${parts.join("\n")}
</main>
</html>
`;
}

function renderHeader({ slug, state, hasWarnings, reason, facts }: Report): string {
  const stateClass = getStateClass(state);
  return `<header id="${escapeHtml(slug)}" class="${hasWarnings && stateClass === "good" ? "open" : stateClass}">
<h1>${renderBadge(state)} ${escapeHtml(slug)}</h1>
${renderProse(parseProse(reason))}
<ul class="facts">${facts.map((fact) => renderElement("li", fact)).join("")}</ul>
</header>`;
}

function renderBlock(block: Block): string {
  switch (block.kind) {
    case "heading":
      return `<h2>${escapeHtml(block.text)} ${renderBadge(block.state)}</h2>`;
    case "subject":
      return `<h3 class="subject">${renderInline(block.text)}</h3>`;
    case "prose":
      return renderLabel(block.label) + renderProse(parseProse(block.text, block.maxChars));
    case "points":
    case "warnings":
      return `<ul class="${block.kind}">${block.items.map((item) => `<li>${renderInline(item)}</li>`).join("")}</ul>`;
    case "text":
      return renderLabel(block.label) + renderElement("blockquote", block.text);
    case "list":
      return `${renderLabel(block.label)}<ul class="items">${block.items.map((item) => renderElement("li", item)).join("")}</ul>`;
    case "folded": {
      const body = block.isDiff ? block.text.split("\n").map(renderDiffLine).join("") : escapeHtml(block.text);
      return `<details${block.isOpen ? " open" : ""}>${renderElement("summary", block.label)}<pre><code>${body}</code></pre></details>`;
    }
    case "table":
      return renderTable(block);
    case "chart":
      return `<div class="chart">${block.bars.map(renderChartRow).join("")}</div>`;
    case "timeline":
      return `<ol class="timeline">${block.events.map(renderTimelineItem).join("")}</ol>`;
  }
}

/** The bars are horizontal, so that the chart is readable at any page width and with any number of rounds. */
function renderChartRow({ label, valueText, kind, fraction, outcome }: Bar): string {
  const bar = `<i class="${kind}" style="width:${(100 * fraction).toFixed(1)}%"></i>`;
  return `${renderElement("span", label)}${renderElement("data", valueText)}<div>${bar}</div>${renderElement("small", outcome)}`;
}

function renderTimelineItem({ at, title, state, detail }: TimelineEvent): string {
  const text = `${renderElement("b", title)} ${renderBadge(state)} ${renderElement("span", detail)}`;
  return `<li class="${state ? getStateClass(state) : ""}">${renderElement("time", formatLocalTime(at))}<div>${text}</div></li>`;
}

function renderDiffLine(line: string): string {
  const kind = DIFF_LINE_CLASSES.find(([pattern]) => pattern.test(line))?.[1] ?? "same";
  return `<span class="${kind}">${escapeHtml(line)}\n</span>`;
}

function renderElement(tag: string, text: string): string {
  return `<${tag}>${escapeHtml(text)}</${tag}>`;
}

/** On a narrow page, each row of "records" becomes a card, in which `data-label` replaces the header. */
function renderTable({ layout, header, rows }: Extract<Block, { kind: "table" }>): string {
  const renderRow = (cells: TableCell[]): string =>
    cells
      .map((cell, index) => `<td data-label="${escapeHtml(header[index] ?? "")}"><div>${renderCell(cell)}</div></td>`)
      .join("");
  const headerCells = header.map((text) => renderElement("th", text)).join("");
  const body = rows.map((cells) => `<tr>${renderRow(cells)}</tr>`).join("");
  return `<table class="${layout}"><thead><tr>${headerCells}</tr></thead><tbody>${body}</tbody></table>`;
}

function renderCell(cell: TableCell): string {
  if (typeof cell === "string") return renderInline(cell);
  if ("badge" in cell) return renderBadge(cell.badge);
  const slug = escapeHtml(cell.slug);
  return `<a href="#${slug}">${slug}</a><br>${renderInline(cell.subject)}`;
}

function renderProse(nodes: ProseNode[]): string {
  const renderNode = (node: ProseNode): string => {
    if (node.kind !== "list")
      return node.kind === "code" ? renderElement("pre", node.text) : `<p>${renderInline(node.text)}</p>`;
    const tag = node.isOrdered ? "ol" : "ul";
    const attributes = node.firstNumber === 1 ? "" : ` start="${node.firstNumber}"`;
    return `<${tag}${attributes}>${node.items.map((item) => `<li>${renderProse(item)}</li>`).join("")}</${tag}>`;
  };
  return `<div class="prose">${nodes.map(renderNode).join("")}</div>`;
}

function renderInline(markdown: string): string {
  return parseSpans(markdown)
    .map(({ text, isCode }) => (isCode ? renderElement("code", text) : escapeHtml(text)))
    .join("");
}

function renderLabel(text: string | undefined): string {
  return text ? renderElement("h3", text) : "";
}

function renderBadge(state: string | undefined): string {
  return state ? `<mark class="${getStateClass(state)}">${escapeHtml(state)}</mark>` : "";
}

function getStateClass(state: string): string {
  return STATE_CLASSES[state] ?? "open";
}
