// The entry point of a separate bundle, so that only a process that parses Markdown loads the parser.

import { Lexer, type Token } from "marked";

/** Returns the block structure of `text`. Inline content is not parsed. */
export function lexBlocks(text: string): Token[] {
  return new Lexer({ gfm: true }).blockTokens(text, []);
}
