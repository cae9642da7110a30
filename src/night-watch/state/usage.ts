import * as v from "valibot";

export const Usage = v.object({ tokens: v.number(), costUsd: v.number() });
export type Usage = v.InferOutput<typeof Usage>;

export const NO_USAGE: Usage = { tokens: 0, costUsd: 0 };

export function sumUsage(usages: Usage[]): Usage {
  const sum = (key: keyof Usage): number => usages.reduce((total, usage) => total + usage[key], 0);
  // Without rounding, ten replies of $0.10 would sum to slightly less than a $1 limit.
  return { tokens: sum("tokens"), costUsd: Number(sum("costUsd").toFixed(9)) };
}

export function formatCost(costUsd: number): string {
  return `$${costUsd.toFixed(costUsd > 0 && costUsd < 0.1 ? 3 : 2)}`;
}

/** Avoids `toLocaleString`, which loads ICU number data at a cost of 10 ms and 5 MB per process. */
export function formatTokens(tokens: number): string {
  return `${String(Math.round(tokens)).replace(/\B(?=(\d{3})+$)/g, ",")} tokens`;
}

export function formatUsage({ tokens, costUsd }: Usage): string {
  return `${formatTokens(tokens)}, ${formatCost(costUsd)}`;
}
