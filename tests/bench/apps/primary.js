// Usage: primary.js SCRIPT WORKERS
// Node's own cluster primary. Each worker gets a session of its own, as under pm, since the kernel
// may share the CPU out by session.
const cluster = require('node:cluster');

cluster.setupPrimary({ exec: process.argv[2], args: [], execArgv: [process.execPath] });
process.execPath = 'setsid';
for (let count = Number(process.argv[3]); count > 0; count--) cluster.fork();
