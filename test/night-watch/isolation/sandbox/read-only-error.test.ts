import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import {
  findReadOnlyError,
  formatReadOnlyError,
} from "../../../../src/night-watch/isolation/sandbox/read-only-error.ts";
import { createTempDirectory } from "../../../temp-environment.ts";

test.each([
  ["/bin/bash: line 1: /srv/my data/log: Read-only file system", "/srv/my data/log"],
  ["sh: 1: cannot create ../shared/log: Read-only file system", "../shared/log"],
  ["mkdir: cannot create directory ‘/srv/out’: Read-only file system", "/srv/out"],
  ["Error: EROFS: read-only file system, open '/srv/log'", "/srv/log"],
  ["E   OSError: [Errno 30] Read-only file system: '/srv/log'", "/srv/log"],
  ["    main_test.go:9: open /srv/log: read-only file system", "/srv/log"],
  ["java.io.FileNotFoundException: /srv/log (Read-only file system)", "/srv/log"],
  ["error: failed to create directory `/srv/out`\n\nCaused by:\n  Read-only file system (os error 30)", "/srv/out"],
  ['Os { code: 30, kind: ReadOnlyFilesystem, message: "Read-only file system" }', undefined],
])("the path in %j is %s", (output, path) => {
  expect(findReadOnlyError(`${output}\n1 test failed`)).toEqual({ line: expect.stringMatching(/read-only/i), path });
});

test("another failure is not a read-only error", () => {
  expect(findReadOnlyError("Error: EACCES: permission denied, open '/srv/log'")).toBeUndefined();
});

test("the suggested flag names the nearest existing directory, quoted for the shell", () => {
  const root = createTempDirectory();
  mkdirSync(`${root}/my data`);
  const message = formatReadOnlyError({ line: "EROFS", path: "../my data/new/log" }, `${root}/app`);
  expect(message).toContain(`--writable '${root}/my data'`);
});
