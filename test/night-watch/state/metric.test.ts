import { expect, test } from "vitest";
import { getMetricProgress, isImprovement, parseLastNumber } from "../../../src/night-watch/state/metric.ts";

test.each([
  ["17.6", 17.6],
  ["run 1 of 3\ntook 17.6ms\n", 17.6],
  ["12.5 at p95", 12.5],
  ["1,234,567 ops/sec", 1_234_567],
  ["delta: -3", -3],
  ["loss=1.5e-3", 0.0015],
  ["covered 81%.", 81],
  ["0", 0],
  [".5", 0.5],
  ["run-7", 7],
  ["4 with node v1.2.3", 4],
  ["real\t1m5.25s", 65.25],
  ["0m0.120s", 0.12],
  ["fast", undefined],
  ["NaN", undefined],
])("the last number in %j is %s", (output, value) => {
  expect(parseLastNumber(output)).toBe(value);
});

test.each([
  ["lower", 57, undefined, true],
  ["lower", 58, undefined, false],
  ["lower", 63, undefined, false],
  ["higher", 63, undefined, true],
  ["lower", 59, 59, true],
  ["lower", 61, 70, false],
])(
  "with direction %s, best value 60 and noise 2, the value %s with target %s is an improvement: %s",
  (direction, value, target, expected) => {
    expect(isImprovement({ direction: direction, best: 60, noise: 2, target }, value)).toBe(expected);
  },
);

test.each([
  [undefined, 48],
  [{ metric: 60, metricNoise: 1 }, 6],
  [{ metric: 60, metricNoise: 9 }, 9],
])("with baseline 480, baseline noise 48 and best round %j, the noise is %i", (bestRound, noise) => {
  const rounds = bestRound ? [{ state: "PASS", ...bestRound }] : [];
  expect(
    getMetricProgress({
      config: { minimize: "bench" },
      baseline: { metric: { value: 480, noise: 48 } },
      rounds,
      shift: {},
    }).noise,
  ).toBe(noise);
});
