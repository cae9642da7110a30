/** Characters reserved for the notice that `truncateMiddle` inserts. */
const NOTICE_CHARS = 40;

/** Shortens `text` to `maxChars` by replacing its end with an ellipsis. */
export function truncateEnd(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).toWellFormed()}…`;
}

/** Shortens `text` to `maxChars` by replacing its start with an ellipsis. */
export function truncateStart(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `…${text.slice(1 - maxChars).toWellFormed()}`;
}

/** Shortens `text` to `maxChars` by replacing its middle with the number of characters removed. */
export function truncateMiddle(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const halfChars = Math.floor((maxChars - NOTICE_CHARS) / 2);
  const notice = `[… ${text.length - 2 * halfChars} characters cut …]`;
  return `${text.slice(0, halfChars)}\n${notice}\n${text.slice(-halfChars)}`.toWellFormed();
}
