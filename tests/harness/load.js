// An HTTP(S) load client that never retries, so that every lost request is counted.
//
// Usage: load.js URL [options]
//   --new-connections  one connection a request, instead of keep-alive
//   --clients N        requests in flight (4)
//   --pause MS         rest of each client between requests (2)
//   --requests N       stop after this many
//   --seconds N        stop after this long (600)
//   --timeout MS       an answer that takes longer is a failure (20000)
//   --socket PATH      connect to this Unix socket
//   --started FILE     created once a request has finished
//
// It also stops on SIGTERM, after the requests in flight, and prints one line of JSON:
// {ok, failed, errors: {CAUSE: count}, pids: {PID: count}, connections, over_100ms, max_ms}.
// A server names its pid in an x-pid header, or as the first number of the body.
'use strict';

const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { parseArgs } = require('node:util');

const { values: options, positionals } = parseArgs({
    allowPositionals: true,
    options: {
        'new-connections': { type: 'boolean', default: false },
        clients: { type: 'string', default: '4' },
        pause: { type: 'string', default: '2' },
        requests: { type: 'string', default: 'Infinity' },
        seconds: { type: 'string', default: '600' },
        timeout: { type: 'string', default: '20000' },
        socket: { type: 'string' },
        started: { type: 'string' },
    },
});
const url = new URL(positionals[0]);
const http = require(url.protocol === 'https:' ? 'node:https' : 'node:http');

const report = { ok: 0, failed: 0, errors: {}, pids: {}, connections: 0, over_100ms: 0, max_ms: 0 };
const count = (table, key) => (table[key] = (table[key] ?? 0) + 1);
let remaining = Number(options.requests);

// Resolves to the pid that answered, if it gave one.
function get(agent) {
    return new Promise((resolve, reject) => {
        const settings = {
            agent,
            socketPath: options.socket,
            rejectUnauthorized: false,
            timeout: Number(options.timeout),
        };
        const request = http.get(url, settings, (response) => {
            let body = '';
            response.on('data', (chunk) => (body += chunk));
            response.on('error', reject);
            response.on('end', () => {
                if (response.statusCode !== 200) reject(new Error(`HTTP ${response.statusCode}`));
                else resolve(response.headers['x-pid'] ?? /\d+/.exec(body)?.[0]);
            });
        });
        if (!request.reusedSocket) report.connections++;
        request.on('timeout', () => request.destroy(new Error('timeout')));
        request.on('error', reject);
    });
}

async function client() {
    const agent = new http.Agent({ keepAlive: !options['new-connections'] });
    while (remaining-- > 0) {
        const start = performance.now();
        try {
            const pid = await get(agent);
            if (pid) count(report.pids, pid);
            report.ok++;
        } catch (error) {
            count(report.errors, error.code ?? error.message);
            report.failed++;
        }
        const elapsed = Math.round(performance.now() - start);
        report.max_ms = Math.max(report.max_ms, elapsed);
        if (elapsed > 100) report.over_100ms++;
        if (options.started && report.ok + report.failed === 1) fs.writeFileSync(options.started, '');
        if (options.pause > 0) await sleep(Number(options.pause));
    }
    agent.destroy();
}

const stop = () => (remaining = 0);
process.on('SIGTERM', stop);
setTimeout(stop, options.seconds * 1000).unref();
Promise.all(Array.from({ length: Number(options.clients) }, client)).then(() =>
    console.log(JSON.stringify(report)),
);
