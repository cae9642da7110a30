import assert from "node:assert/strict";
import { test } from "node:test";
import { median } from "./median.js";

test("small numbers", () => assert.equal(median([3, 1, 2]), 2));
test("numbers of different lengths", () => assert.equal(median([100, 9, 20]), 20));
test("an even count", () => assert.equal(median([8, 120, 30, 10]), 20));
