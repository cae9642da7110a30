// Loads the Markdown parser, which is a separate bundle, when it is first needed.

import { createRequire } from "node:module";
import type { Token } from "marked";
import { getDistPath } from "../util/paths.ts";
import type * as lexer from "./markdown-lexer.ts";

/** Returns the block structure of `text`, whose line endings must be LF. */
export function parseMarkdownBlocks(text: string): Token[] {
  const path = getDistPath("lib/markdown-lexer.cjs");
  const { lexBlocks }: typeof lexer = createRequire(path)(path);
  return lexBlocks(text);
}
