// Sends numbered requests over kept-alive connections, and never retries one. Meanwhile it blocks
// instances, reloads, scales, updates and kills the daemon. Each request must get its own answer,
// and be in the record of exactly one instance.
//
// Usage: exactly_once.js cluster|relay PORT REQUESTS SEED
// The app "web" is fixtures/recording_server.js, in this folder. The run lasts until that many
// requests are sent and each disturbance has happened. The seed fixes what each client sends and
// the order of the disturbances, though not how they interleave. Prints a report as JSON.
'use strict';

const { createHash } = require('node:crypto');
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Connection } = require('./raw_http.js');
const { call, callOnce, until } = require('./rpc.js');

const CLIENTS = 48;
const MOST_FAILURES = 20;

const mode = process.argv[2];
const [port, wanted, seed] = process.argv.slice(3).map(Number);
const report = { seed, sent: 0, moved: 0, closed: 0, cancelled: 0, disturbances: {}, failures: [] };
const answeredBy = []; // By request number: a pid, or 0 if a "Connection: close" cancelled it.
let disturbance = 'none';
let finished = false;

const sha1 = (text) => createHash('sha1').update(text, 'latin1').digest('hex');

function generator(name) {
    let state = (parseInt(sha1(`${seed} ${name}`).slice(0, 8), 16) % 2147483646) + 1;
    return (count) => (state = (state * 48271) % 2147483647) % count;
}

function fail(text) {
    if (report.failures.length < MOST_FAILURES) report.failures.push(text);
}

function randomAction(random) {
    if (random(400) === 0) return `${random(2) ? 'block' : 'block-after'}/${5 + random(80)}`;
    return [`wait/${random(20)}`, `stream/${random(20)}`, 'ignore-body'][random(50)] ?? 'answer';
}

function inChunks(body, random) {
    let text = '';
    for (let at = 0; at < body.length; ) {
        const chunk = body.slice(at, (at += 1 + random(body.length)));
        text += `${chunk.length.toString(16)}\r\n${chunk}\r\n`;
    }
    return `${text}0\r\n\r\n`;
}

function randomRequest(random) {
    const number = report.sent++;
    const action = randomAction(random);
    const method = random(3) ? 'GET' : 'POST';
    let text = `${method} /${number}/${action} HTTP/1.1\r\nHost: localhost\r\n`;
    let body = '';
    if (method === 'GET') {
        text += '\r\n';
    } else {
        // If a connection is handed over in mid-body, the rest is taken for a request, and shows.
        const filler = `GET /${number}/answer HTTP/1.1\r\nHost: localhost\r\n\r\n`;
        body = body.padEnd(random(random(100) ? 2000 : 300000), filler);
        text += random(2)
            ? `Content-Length: ${body.length}\r\n\r\n${body}`
            : `Transfer-Encoding: chunked\r\n\r\n${inChunks(body, random)}`;
    }
    const answer = `${number} ${sha1(action === 'ignore-body' ? '' : body)} `;
    return { number, text, answer, name: `${method} /${number}/${action}` };
}

// A pause falls in the head of a request, or anywhere in it.
async function send(connection, requests, random) {
    let unsent = '';
    for (const { text } of requests) {
        const cut = random(15) ? 0 : random(random(2) ? text.indexOf('\r\n\r\n') + 4 : text.length);
        if (cut > 0) {
            connection.write(unsent + text.slice(0, cut));
            unsent = '';
            await sleep(random(random(100) ? 15 : 500));
        }
        unsent += text.slice(cut);
    }
    connection.write(unsent);
}

// Returns whether the connection can be used again.
async function receive(connection, requests) {
    let open = true;
    for (const [place, { number, name, answer }] of requests.entries()) {
        const failed = (why) =>
            fail(`${name}, ${place + 1} of ${requests.length}, during ${disturbance}: ${why}`);
        if (!open) {
            answeredBy[number] = 0;
            report.cancelled++;
            if (mode === 'cluster') failed('pipelined behind a "Connection: close"');
            continue;
        }
        const response = await connection.response();
        if (!response?.head.startsWith('HTTP/1.1 200 ') || !response.body.startsWith(answer)) {
            failed(response ? `${response.head} ${response.body}` : connection.ending);
            return false;
        }
        const pid = Number(response.body.slice(answer.length));
        report.moved += pid !== (connection.pid ?? pid);
        answeredBy[number] = connection.pid = pid;
        report.closed += response.last;
        open = !response.last;
    }
    return open;
}

async function client(random) {
    while (!finished) {
        const connection = new Connection(port);
        for (let left = 1 + random(1000); left > 0 && !finished; left--) {
            const length = random(8) ? 1 : 2 + random(4);
            const requests = Array.from({ length }, () => randomRequest(random));
            await send(connection, requests, random);
            if (!(await receive(connection, requests))) break;
            if (random(5) === 0) await sleep(random(random(100) ? 20 : 700));
            if (connection.unread) fail(`an answer to nothing: ${connection.unread}`);
            if (connection.unread || connection.ending) {
                report.closed++;
                break;
            }
        }
        connection.close();
    }
}

const targets = ['web'];
const reload = ['reload', { targets }];
const scale = (instances) => ['scale', { name: 'web', instances }];

async function killDaemon(afterMs, command) {
    const { pid } = await call('ping');
    const reply = command && callOnce(...command);
    await sleep(afterMs);
    process.kill(pid, 'SIGKILL');
    await reply;
    await until(async () => (await call('ping')).pid !== pid, 'a new daemon');
    // A wait fails if an instance is scaled away meanwhile.
    await until(async () => (await callOnce('wait', { targets }))?.result, 'web to be online');
}

const disturbances = {
    reload: () => call(...reload),
    'scale up': (random) => call(...scale(3 + random(2))),
    'scale down': (random) => call(...scale(1 + random(2))),
    update: () => call('update'),
    kill: () => killDaemon(0),
    'kill in a reload': (random) => killDaemon(random(500), reload),
    'kill in a scale': (random) => killDaemon(random(50), scale(1 + random(4))),
};

// In rounds, each of which has every disturbance once.
async function disturb(random) {
    const going = () => report.failures.length === 0;
    do {
        for (const left = Object.keys(disturbances); left.length > 0 && going(); ) {
            await sleep(random(400));
            [disturbance] = left.splice(random(left.length), 1);
            await disturbances[disturbance](random);
            report.disturbances[disturbance] = (report.disturbances[disturbance] ?? 0) + 1;
        }
    } while (report.sent < wanted && going());
    finished = true;
}

function checkRecords() {
    const servedBy = new Array(report.sent).fill('');
    for (const file of fs.readdirSync('.').filter((name) => name.startsWith('served.'))) {
        for (const number of fs.readFileSync(file, 'latin1').split('\n').slice(0, -1)) {
            servedBy[number] += ` ${file.split('.')[1]}`;
        }
    }
    servedBy.forEach((pids, number) => {
        const pid = answeredBy[number];
        if (pid && pids === ` ${pid}`) return;
        if (pid || pids) fail(`${number}: answered by ${pid || 'none'}, served by${pids || ' none'}`);
    });
}

(async () => {
    const clients = Array.from({ length: CLIENTS }, (_, index) => client(generator(index)));
    await Promise.all([disturb(generator('disturbances')), ...clients]);
    checkRecords();
    console.log(JSON.stringify(report));
    process.exitCode = report.failures.length > 0 ? 1 : 0;
})();
