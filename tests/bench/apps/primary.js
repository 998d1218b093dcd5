// Usage: primary.js SCRIPT WORKERS
const cluster = require('node:cluster');

cluster.setupPrimary({ exec: process.argv[2], args: [] });
for (let count = Number(process.argv[3]); count > 0; count--) cluster.fork();
