// Usage: soak.js RESTARTS REQUESTS
// Restarts instances and makes requests, in ten rounds. Prints the daemon's memory and descriptor
// count after the first round and after the last, as JSON.
'use strict';

const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { call, connect, until } = require('./rpc.js');

const ROUNDS = 10;
const INSTANCES = 50;
const [restarts, requests] = process.argv.slice(2).map(Number);

// The lowest of a few readings: freed memory goes back, and idle files close, after a quiet moment.
async function measure(pid) {
    const lowest = { kib: Infinity, descriptors: Infinity };
    for (let i = 0; i < 8; i++, await sleep(250)) {
        const status = fs.readFileSync(`/proc/${pid}/status`, 'utf8');
        lowest.kib = Math.min(lowest.kib, Number(/RssAnon:\s+(\d+)/.exec(status)[1]));
        lowest.descriptors = Math.min(lowest.descriptors, fs.readdirSync(`/proc/${pid}/fd`).length);
    }
    return lowest;
}

// Half by command, half by crash.
async function restartAll(client, byCrash) {
    const targets = ['nap'];
    const total = async () => (await call('list', { usage: false })).reduce((n, row) => n + row.restarts, 0);
    const before = await total();
    await client.call(...(byCrash ? ['signal', { targets, signal: 'KILL' }] : ['restart', { targets }]));
    await until(async () => (await total()) >= before + INSTANCES, 'the restarts');
    await client.call('wait', { targets });
}

async function makeRequests(count) {
    const mix = [
        ['ping'],
        ['list', { targets: [3], usage: false }],
        ['list', { targets: [4], usage: false, detail: true }],
        ['stop', { targets: ['nobody'] }],
        ['start', { apps: [{ script: 7 }] }],
        ['unknown'],
    ];
    for (let made = 0; made < count; made += 200) {
        const client = connect();
        const calls = Array.from({ length: 199 }, (_, i) => client.call(...mix[i % mix.length]));
        calls.push(client.call('describe', { targets: [5] }));
        if ((await Promise.all(calls)).includes(null)) throw new Error('a request got no reply');
        client.close();
    }
}

(async () => {
    const { pid } = await call('ping');
    const app = { name: 'nap', script: 'sleep', args: '1000', instances: INSTANCES, min_uptime: 1 };
    await call('start', { apps: [app] });
    const report = { requests };
    for (let round = 1; round <= ROUNDS; round++) {
        const client = connect();
        for (let i = 0; i < restarts / ROUNDS / INSTANCES; i++) await restartAll(client, i % 2);
        client.close();
        await makeRequests(requests / ROUNDS);
        if (round === 1) report.first = await measure(pid);
    }
    report.last = await measure(pid);
    report.restarts = (await call('list')).reduce((sum, row) => sum + row.restarts, 0);
    console.log(JSON.stringify(report));
})();
