// Renders untrusted text as Markdown that reads normally, but cannot form markup, a mention or an issue reference.

import { formatCodeBlock } from "../../text/fence.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { type ProseNode, parseSpans, type Span } from "./prose.ts";

const MAX_CODE_SPAN_CHARS = 1000;
/**
 * GitHub and GitLab find these after they have parsed the Markdown, so a backslash does not disable them but a code span
 * does: mentions, addresses, issue references, URLs, emoji, math and quick actions. A stray backtick is included, so
 * that it cannot change where a code span ends. A price such as $5 cannot close a formula, so it stays text.
 */
const ACTIVE_WORD = /[@`]|.\$|\$(?!\d)|[#!]\d|\bGH-\d|:\/\/|www\.|:[\w+-]+:|^\/\w/i;
const WORD_PARTS = /^([("']*)(.*?)([.,;?!)"']?[.,;]?)$/s;
/** An underscore between two letters or digits cannot start emphasis. */
const INLINE_SYNTAX = /[\\*[\]<~]|&(?=\S)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu;
const BLOCK_SYNTAX = /^(?=[#>+=-])|(?<=^\d+)(?=[.)](?: |$))/;

export function renderCodeSpan(text: string): string {
  const line = formatSingleLine(text, MAX_CODE_SPAN_CHARS);
  const longestRun = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const [delimiter, padding] = ["`".repeat(longestRun + 1), longestRun > 0 ? " " : ""];
  return line && `${delimiter}${padding}${line}${padding}${delimiter}`;
}

/** Renders `text` as one line. Its code spans are kept. */
export function renderInline(text: string): string {
  return renderSpans(text).replace(BLOCK_SYNTAX, "\\");
}

function renderSpans(text: string): string {
  const spans = mergeAdjacentSpans(parseSpans(text).flatMap(isolateActiveWords));
  const parts = spans.map((span) =>
    span.isCode ? renderCodeSpan(span.text) : span.text.replace(INLINE_SYNTAX, "\\$&"),
  );
  return parts.join("").trim();
}

/** Parsers disagree on a pipe that follows two backslashes, so a space separates it from an existing backslash. */
export function renderTableCell(text: string): string {
  return renderSpans(text).replaceAll("\\|", "\\ |").replaceAll("|", "\\|");
}

export function renderProse(nodes: ProseNode[]): string {
  return nodes.map(renderNode).join("\n\n");
}

function renderNode(node: ProseNode): string {
  if (node.kind !== "list") return node.kind === "code" ? formatCodeBlock(node.text, "text") : renderInline(node.text);
  const items = node.items.map((item, index) => {
    const marker = node.isOrdered ? `${node.firstNumber + index}. ` : "- ";
    return marker + renderProse(item).replace(/\n(?!\n)/g, `\n${" ".repeat(marker.length)}`);
  });
  return items.join("\n");
}

function isolateActiveWords(span: Span): Span[] {
  if (span.isCode) return [span];
  return span.text.split(/( )/).flatMap((word) => {
    if (!ACTIVE_WORD.test(word)) return { text: word, isCode: false };
    const [, prefix = "", text = "", suffix = ""] = WORD_PARTS.exec(word) ?? [];
    return [
      { text: prefix, isCode: false },
      { text, isCode: true },
      { text: suffix, isCode: false },
    ];
  });
}

/** The delimiters of two adjacent code spans would form one run of backticks, which closes neither. */
function mergeAdjacentSpans(spans: Span[]): Span[] {
  const merged: Span[] = [];
  for (const span of spans.filter(({ text }) => text !== "")) {
    const previous = merged.at(-1);
    if (previous?.isCode === span.isCode) previous.text += span.text;
    else merged.push({ ...span });
  }
  return merged;
}
