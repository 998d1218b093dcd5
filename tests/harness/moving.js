// Usage: moving.js CASE PORT [ARGUMENT...]
// Cases for kept-alive connections to fixtures/moving_server.js. None is ever opened a second time.
'use strict';

const assert = require('node:assert');
const { execFile } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { promisify } = require('node:util');
const { call, until } = require('./rpc.js');

const [name, port, ...rest] = process.argv.slice(2);
const pm = (...words) => promisify(execFile)('pm', words);

// Returns the pid that answered.
async function ask(socket, path = '/', header = '') {
    socket.write(`GET ${path} HTTP/1.1\r\nHost: x\r\n${header}\r\n`);
    const [text] = await Promise.race([once(socket, 'data'), socket.ended]);
    const [, pid, address] = /\r\n\r\n(\d+) (\S+)\n$/.exec(text) ?? assert.fail(`the answer was ${text}`);
    assert.strictEqual(address, `127.0.0.1:${socket.localPort}`);
    return (socket.pid = Number(pid));
}

async function open(count, header) {
    const sockets = [];
    while (sockets.length < count) {
        const socket = net.connect(port, '127.0.0.1').setEncoding('latin1');
        socket.ended = new Promise((resolve) => socket.on('error', () => {}).on('close', () => resolve(['the end'])));
        await ask(socket, '/', header);
        sockets.push(socket);
    }
    return sockets;
}

const askAll = (sockets) => Promise.all(sockets.map((socket) => ask(socket)));

// Blocks the instance that has the first socket. Returns its pid and its other sockets.
async function block(sockets, path = '/block') {
    const [first, ...others] = sockets;
    const answer = ask(first, path);
    const file = () => fs.readdirSync('.').find((entry) => entry.startsWith('blocked.'));
    await until(file, () => 'the block');
    const pid = Number(file().split('.')[1]);
    const held = others.filter((socket) => socket.pid === pid);
    assert(held.length > 0);
    async function unblock() {
        fs.writeFileSync('unblock', '');
        await answer;
        fs.rmSync(file());
        fs.rmSync('unblock');
    }
    return { pid, held, unblock };
}

const cases = {
    // The blocked instance then ends the sockets that it believes it has, which must not be felt.
    async moves() {
        const { pid, held, unblock } = await block(await open(16));
        assert(!(await askAll(held)).includes(pid));
        await unblock();
        await askAll(held);
    },

    // Each gets the blocked instance's last word, and no other's answer.
    async stays(header = '', halfSent = '') {
        const sockets = await open(16, header && `${header}\r\n`);
        const partial = halfSent ? sockets.slice(1) : [];
        for (const socket of partial) socket.write('GET / HTTP/1.1\r\nHost: x\r\n\r\nGET / HT');
        await Promise.all(partial.map((socket) => once(socket, 'data')));
        const { held, unblock } = await block(sockets);
        const words = held.map((socket) => once(socket, 'data'));
        for (const socket of held) socket.write(`${halfSent ? '' : 'GET / HT'}TP/1.1\r\nHost: x\r\n\r\n`);
        // These answers show that the other instance was free meanwhile.
        const free = sockets.slice(1).find((socket) => !held.includes(socket));
        if (halfSent) free.write('TP/1.1\r\nHost: x\r\n\r\n'), await once(free, 'data');
        for (let i = 0; i < 300; i++) await ask(free);
        await unblock();
        for (const [word] of await Promise.all(words)) assert.strictEqual(word, 'spoilt');
    },

    // The daemon that tells the instance to drain has never heard from it.
    async outlastsTakeover() {
        const sockets = await open(16);
        const { pid, unblock } = await block(sockets, '/block-only');
        await pm('update');
        const reload = pm('reload', 'app');
        await until(async () => (await call('list', { usage: false }))[0].pid !== pid, () => 'the successor');
        const successor = (await call('list', { usage: false }))[0].pid;
        // So that the old instance is the only one that could take them.
        process.kill(successor, 'SIGSTOP');
        await unblock();
        await reload;
        process.kill(successor, 'SIGCONT');
        assert((await askAll(sockets)).every((answerer) => answerer === successor));
    },

    // All outlast the command, and end up evenly on this many instances.
    async outlasts(connections, instances, ...command) {
        const sockets = await open(Number(connections));
        await pm(...command);
        let counts;
        await until(
            async () => {
                const pids = await askAll(sockets);
                counts = [...new Set(pids)].map((pid) => pids.filter((other) => other === pid).length);
                return counts.length === Number(instances) && Math.max(...counts) <= (connections / instances) * 1.25;
            },
            () => `an even spread: ${counts}`,
        );
    },
};

cases[name](...rest).then(() => process.exit(0));
