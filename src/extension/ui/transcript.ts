// Renders tool calls, tool results and wakes as short summaries that the user can expand.
import type { MessageRenderer, Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Box, type Component, getKeybindings, visibleWidth } from "@earendil-works/pi-tui";
import { formatCount } from "../../text/format.ts";
import { truncateMiddle } from "../../text/truncate.ts";
import { extractText } from "../tool-call.ts";
import { applyStyle, createCachedComponent, truncateColumns, wrapText } from "./lines.ts";
import { formatRowLabel, formatRowNote, type Row } from "./row.ts";

const MAX_COLLAPSED_ROWS = 8;
const MAX_PREVIEW_CHARS = 500;
const MAX_EXPANDED_CHARS = 60_000;

export interface Summary {
  rows: Row[];
  /** Shown when expanded. By default it is the text that the model received. */
  body?: string;
  /** A few lines to show while collapsed, such as the end of a log. */
  preview?: string;
}

export interface CallSummary {
  /** The text after the tool's name. */
  subject: string;
  /** Shown when expanded, such as the whole script. */
  body?: string;
}

export interface ToolSummarizers<Args, Details> {
  /** The arguments are not validated, and are incomplete while the model is streaming them. */
  summarizeCall(args: Partial<Args>): CallSummary;
  /** Not called for an error, which is shown as its text. */
  summarizeResult(details: Details): Summary;
}

/** Returns `renderCall` and `renderResult`, to spread into a tool's definition. */
export function createToolRenderers<Args, Details>(
  name: string,
  summarizers: ToolSummarizers<Args, Details>,
): Pick<ToolDefinition, "renderCall" | "renderResult"> {
  return {
    renderCall(args, theme, { expanded }): Component {
      const { subject, body } = summarizers.summarizeCall((args ?? {}) as Partial<Args>);
      const header = `${theme.fg("toolTitle", theme.bold(name))} ${applyStyle(theme, "accent", subject)}`;
      return createCachedComponent((width) => [header, ...(expanded ? formatBodyLines(theme, body, width) : [])]);
    },
    renderResult(result, { expanded }, theme, { isError }): Component {
      const text = extractText(result.content);
      if (isError || !result.details) {
        const truncated = truncateMiddle(text, expanded ? MAX_EXPANDED_CHARS : MAX_PREVIEW_CHARS);
        return createCachedComponent((width) =>
          wrapText(truncated, width).map((line) => theme.fg(isError ? "error" : "muted", line)),
        );
      }
      return createSummaryComponent(
        theme,
        { body: text, ...summarizers.summarizeResult(result.details as Details) },
        expanded,
      );
    },
  };
}

/** Creates a renderer for `pi.registerMessageRenderer`. If `summarize` returns undefined, pi's default is used. */
export function createMessageRenderer<Details>(
  summarize: (details: Details, text: string) => Summary | undefined,
): MessageRenderer<Details> {
  return ({ details, content }, { expanded, outputPad }, theme) => {
    const text = extractText(content);
    const summary = details === undefined ? undefined : summarize(details, text);
    if (!summary) return undefined;
    const box = new Box(outputPad, 1, (line) => theme.bg("customMessageBg", line));
    box.addChild(createSummaryComponent(theme, { body: text, ...summary }, expanded));
    return box;
  };
}

function createSummaryComponent(theme: Theme, { rows, body, preview }: Summary, expanded: boolean): Component {
  return createCachedComponent((width) => {
    const visibleRows = expanded ? rows : rows.slice(0, MAX_COLLAPSED_ROWS);
    const rowLines = visibleRows.map((row) =>
      truncateColumns(formatRowLabel(theme, row), formatRowNote(theme, row), width).join("  ").trimEnd(),
    );
    if (expanded) return [...rowLines, ...formatBodyLines(theme, body, width)];
    const key = getKeybindings().getKeys("app.tools.expand")[0] ?? "expand";
    const formatHint = (subject: string): string => theme.fg("dim", `  (${key} for ${subject})`);
    if (rows.length > visibleRows.length)
      rowLines.push(formatHint(formatCount(rows.length - visibleRows.length, "other")));
    else if (body && visibleWidth(rowLines.at(-1) + formatHint("more")) <= width)
      rowLines.push((rowLines.pop() ?? "") + formatHint("more"));
    const previewLines = preview ? preview.split("\n") : [];
    return [...rowLines, ...previewLines.map((line) => `  ${applyStyle(theme, "toolOutput", line)}`)];
  });
}

function formatBodyLines(theme: Theme, body: string | undefined, width: number): string[] {
  return body
    ? wrapText(truncateMiddle(body, MAX_EXPANDED_CHARS), width - 2).map((line) => theme.fg("toolOutput", `  ${line}`))
    : [];
}
