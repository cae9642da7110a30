import { type Browser, chromium } from "playwright-core";
import { findExecutable } from "../src/process/executables.ts";
import type { TestEnvironment } from "./test-environment.ts";

/** Launches the system Chromium with the test environment's HOME. */
export function openBrowser(testEnv: TestEnvironment): Promise<Browser> {
  return chromium.launch({ executablePath: process.env.CHROME_BIN ?? findExecutable("chromium"), env: testEnv.env });
}
