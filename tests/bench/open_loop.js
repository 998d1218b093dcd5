// Sends requests at fixed times, whatever the answers, over kept-alive connections that are used in
// turn. Prints each quick request's milliseconds, from when it was due, as a JSON array.
//
// Usage: open_loop.js PORT plain|busy|sum SECONDS
'use strict';

const assert = require('node:assert');
const { setTimeout: sleep } = require('node:timers/promises');
const { Connection } = require('../harness/raw_http.js');

const INTERVAL_MS = 5;
const WARM_UP_REQUESTS = 2000;

const [port, workload, seconds] = process.argv.slice(2);
const idle = [];
const queued = [];

async function get(path) {
    const connection = idle.shift() ?? (await new Promise((resolve) => queued.push(resolve)));
    connection.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
    const response = await connection.response();
    assert(response?.head.startsWith('HTTP/1.1 200 '), response?.head ?? connection.ending);
    if (queued.length > 0) queued.shift()(connection);
    else idle.push(connection);
}

let summing = false;

// What each sends at a tick. A request that it returns takes the place of the quick one.
const workloads = {
    plain: (tick) => tick % 50 === 25 && get('/freeze/300'),
    busy(tick) {
        get(`/wait/${(tick * 617) % 1500}`);
        return workloads.plain(tick);
    },
    // One at a time, so that the other instance is free.
    sum(tick) {
        if (summing || tick % 50 !== 25) return false;
        summing = true;
        return get('/sum').then(() => (summing = false));
    },
};

(async () => {
    while (idle.length < (workload === 'busy' ? 256 : 64)) idle.push(new Connection(Number(port)));
    await Promise.all(Array.from({ length: WARM_UP_REQUESTS }, () => get('/')));

    const count = idle.length;
    const times = [];
    const began = performance.now();
    for (let tick = 0; tick < (seconds * 1000) / INTERVAL_MS; tick++) {
        const due = began + tick * INTERVAL_MS;
        while (performance.now() < due) await sleep(due - performance.now());
        if (!workloads[workload](tick)) get('/').then(() => times.push(performance.now() - due));
    }
    while (idle.length < count) await sleep(10);
    console.log(JSON.stringify(times));
    idle.forEach((connection) => connection.close());
})();
