#!/usr/bin/env node
// Some releases after 20.19 lack what it has, and npm only warns about `engines`.
if (typeof process.getBuiltinModule === 'function') require('../dist/cli.cjs');
else {
  const { engines } = require('../package.json');
  console.error(`topiclog: this is Node ${process.versions.node}, and topiclog needs ${engines.node}`);
  process.exitCode = 1;
}
