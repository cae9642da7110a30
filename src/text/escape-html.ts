import { sanitizeText } from "./sanitize.ts";

/** Sanitizes `text` and escapes it for use in HTML or XML content and attributes. */
export function escapeHtml(text: string): string {
  return sanitizeText(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
