// Node preloads this module in every process of the command. It runs in the project's version of Node, so the modules
// in this directory use only APIs of Node 12. They observe runners without changing their arguments or reporters.
import { realpathSync } from "node:fs";
import Module from "node:module";
import { instrumentJest } from "./jest.ts";
import { instrumentMocha } from "./mocha.ts";
import { instrumentNodeTest } from "./node-test.ts";
import { ignoreFailure, isInstrumented, isNestedRun, removeInstrumentation, restoreNodeShim } from "./recorder.ts";
import { instrumentVitest } from "./vitest.ts";

interface LoadableModule extends Module {
  load(filename: string, ...rest: unknown[]): unknown;
}

function onModuleLoaded(loadedModule: Module, filename: string): void {
  if (/\/mocha\/lib\/mocha\.c?js$/.test(filename)) instrumentMocha(loadedModule.exports);
  else if (filename.endsWith("/@jest/test-result/build/index.js")) instrumentJest(loadedModule);
  // The results of tape are parsed from its output, but the runners that its tests spawn are nested.
  else if (filename.endsWith("/tape/lib/test.js")) removeInstrumentation();
}

function observeCommonJsModules(): void {
  const prototype = Module.prototype as LoadableModule;
  const load = prototype.load;
  prototype.load = function (filename, ...rest): unknown {
    const result = load.call(this, filename, ...rest);
    ignoreFailure(() => onModuleLoaded(this, filename));
    return result;
  };
}

/** vitest and ava are ES modules, so they are recognized by the script that started the process. */
function inspectEntryPoint(): void {
  const script = realpathSync(process.argv[1] ?? "");
  const vitestDirectory = /^(.*\/vitest)\/(?:vitest\.mjs|dist\/cli\.js)$/.exec(script)?.[1];
  if (vitestDirectory) instrumentVitest(vitestDirectory).catch(() => {});
  else if (/\/node_modules\/ava\/(?:entrypoints\/)?cli\.m?js$/.test(script)) removeInstrumentation();
}

ignoreFailure(() => {
  if (!isInstrumented()) return;
  if (isNestedRun()) return removeInstrumentation();
  restoreNodeShim();
  instrumentNodeTest();
  observeCommonJsModules();
  inspectEntryPoint();
});
