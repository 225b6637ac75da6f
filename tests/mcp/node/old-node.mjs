// The conformance runner imports fs.globSync, which Node 20 lacks and its client scenarios never call.
import { register } from "node:module";

const fs = 'export * from "node:fs"; export const globSync = undefined;';
const url = `data:text/javascript,${encodeURIComponent(fs)}`;
const hook = `export const resolve = (name, context, next) => next(name === "fs" && context.parentURL.includes("/conformance/dist/") ? ${JSON.stringify(url)} : name, context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);
