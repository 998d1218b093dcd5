// The agent's entry in a cluster worker. Apps outlive `pm update`, so a later daemon must still
// understand this copy's messages, and every file is loaded now: an upgrade may replace it later.
'use strict';

// The app, and the children that it forks, see a plain `node app.js`.
const flagAt = process.execArgv.findIndex((arg) => arg.endsWith('/preload.cjs'));
if (flagAt > 0) process.execArgv.splice(flagAt - 1, 2);

// Worker threads load this too, and have no channel.
if (require('worker_threads').isMainThread && require('cluster').isWorker)
  require('./worker.cjs').install();

for (const file in require.cache) if (file.startsWith(`${__dirname}/`)) delete require.cache[file];
