// Reduces untrusted Markdown to paragraphs, lists and code. All other syntax remains literal text, so a renderer that
// escapes that text cannot emit a link, an image, a heading or HTML.

import type { MarkedToken, Token } from "marked";
import { parseMarkdownBlocks } from "../../text/markdown.ts";
import { sanitizeText } from "../../text/sanitize.ts";
import { truncateEnd } from "../../text/truncate.ts";

const MAX_PROSE_CHARS = 10_000;
/** Deeper lists and quotes are kept as code. */
const MAX_DEPTH = 4;
const CODE_SPAN = /(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/;
/** Stricter than Markdown's rule, which would also match the asterisks of two globs. */
const BOLD_TEXT = /(?<=^|\s)\*\*([\p{L}`][^*]*)\*\*/gu;

export type ProseNode =
  | { kind: "paragraph" | "code"; text: string }
  | { kind: "list"; isOrdered: boolean; firstNumber: number; items: ProseNode[][] };

export interface Span {
  text: string;
  isCode: boolean;
}

export function parseProse(markdown: string, maxChars = MAX_PROSE_CHARS): ProseNode[] {
  return convertTokens(parseMarkdownBlocks(truncateEnd(sanitizeText(markdown), maxChars)), 0);
}

function convertTokens(tokens: Token[], depth: number): ProseNode[] {
  return (tokens as MarkedToken[]).flatMap((token): ProseNode[] => {
    if (token.type === "space" || token.type === "hr") return [];
    if (token.type === "code") return [{ kind: "code", text: token.text }];
    if (token.type === "table" || depth > MAX_DEPTH) return [{ kind: "code", text: token.raw.trimEnd() }];
    if (token.type === "blockquote") return convertTokens(token.tokens, depth + 1);
    if (token.type !== "list") return [{ kind: "paragraph", text: token.type === "heading" ? token.text : token.raw }];
    const items = token.items.map((item) => convertTokens(item.tokens.filter(isContent), depth + 1));
    return [{ kind: "list", isOrdered: token.ordered, firstNumber: token.start === "" ? 1 : token.start, items }];
  });
}

/** A checkbox is the worker's own claim or the state of the goal at the start, so it says nothing about the result. */
function isContent({ type }: Token): boolean {
  return type !== "checkbox";
}

/** Joins the lines of `markdown`, and splits the result into plain text and code spans. */
export function parseSpans(markdown: string): Span[] {
  const line = sanitizeText(markdown).replace(/\s+/g, " ").trim().replace(BOLD_TEXT, "$1");
  // Each match adds two elements to the result of split(): the delimiter and the code.
  return line.split(CODE_SPAN).flatMap((text, index): Span[] => {
    if (index % 3 === 1 || text === "") return [];
    const isCode = index % 3 === 2 && text.trim() !== "";
    return [{ text: isCode ? text.trim() : text, isCode }];
  });
}
