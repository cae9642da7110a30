import { distance } from "fastest-levenshtein";

/** If no choice is similar to the input, all choices are listed, provided there are at most this many. */
const MAX_LISTED_CHOICES = 5;

/** Returns the sentence that follows an "unknown ..." error: the most similar choice, or the list of choices. */
export function formatSuggestion(word: string, choices: readonly string[]): string {
  const input = word.slice(0, 200);
  // Adding the distance between the sorted letters makes a transposition cheaper than two substitutions.
  const sortLetters = (text: string): string => [...text].sort().join("");
  const scored = choices.map((name) => ({
    name,
    score: distance(input, name) + distance(sortLetters(input), sortLetters(name)),
  }));
  const [nearest] = scored.sort((a, b) => a.score - b.score);
  if (!nearest) return "";
  const isDistant = nearest.score > input.length;
  return isDistant && choices.length <= MAX_LISTED_CHOICES
    ? `The choices are: ${choices.join(", ")}.`
    : `Did you mean "${nearest.name}"?`;
}
