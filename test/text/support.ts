import * as fc from "fast-check";

export const PROPERTY_OPTIONS = { seed: 20270102, numRuns: 300 };
const pieces = ["\x1b", "[", "]", "31m", "2K", "\x07", "\r", "\n", "\0", "\x9b", "\u202e", "`", "```", "é", "鳥", "a"];
export const terminalText = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 80 });
export const splitIntoChunks = (bytes, size) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
