// Reads a JSON list of LogQL queries, and prints for each the offsets of its syntax errors.
// Run it from the folder in which @grafana/lezer-logql is installed.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { parser } = createRequire(`${process.cwd()}/`)("@grafana/lezer-logql");

function errors(query) {
  const offsets = [];
  parser.parse(query).iterate({ enter: (node) => void (node.type.isError && offsets.push(node.from)) });
  return offsets;
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(errors)));
