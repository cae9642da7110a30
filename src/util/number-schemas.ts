// Schemas for numeric settings and flags. Each message completes the sentence "<key> ...".
import * as v from "valibot";

function createNumberSchema(message: string, isValid: (n: number) => boolean): v.GenericSchema<number> {
  return v.pipe(v.number(message), v.finite(message), v.check(isValid, message));
}

export const FiniteNumber = createNumberSchema("must be a number", () => true);
export const PositiveInteger = createNumberSchema(
  "must be a whole number above 0",
  (n) => Number.isInteger(n) && n > 0,
);
export const PositiveNumber = createNumberSchema("must be a number above 0", (n) => n > 0);

export function createMinimumSchema(minimum: number): v.GenericSchema<number> {
  return createNumberSchema(`must be a number, ${minimum} or more`, (n) => n >= minimum);
}
