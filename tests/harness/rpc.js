// A client of the daemon of $PM_HOME, for tests that need more speed than a shell has.
'use strict';

const net = require('node:net');
const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');

// call() gives the whole reply, or null if the connection is cut first.
function connect() {
    const socket = net.connect(`${process.env.PM_HOME}/pm.sock`);
    const waiting = new Map();
    let lastId = 0;
    readline
        .createInterface({ input: socket })
        .on('error', () => {})
        .on('line', (line) => {
            if (!line.endsWith('}')) return;
            const reply = JSON.parse(line);
            waiting.get(reply.id)?.(reply);
            waiting.delete(reply.id);
        });
    socket.on('error', () => {}).on('close', () => waiting.forEach((resolve) => resolve(null)));
    return {
        call: (method, params) =>
            new Promise((resolve) => {
                if (socket.destroyed) return resolve(null);
                waiting.set(++lastId, resolve);
                socket.write(`${JSON.stringify({ jsonrpc: '2.0', id: lastId, method, params })}\n`);
            }),
        close: () => socket.destroy(),
    };
}

async function callOnce(method, params) {
    const client = connect();
    const reply = await client.call(method, params);
    client.close();
    return reply;
}

// Tries again when cut off, and throws on an error.
async function call(method, params) {
    const reply = await until(() => callOnce(method, params), `an answer to ${method}`);
    if (reply.error) throw new Error(`${method}: ${reply.error.message}`);
    return reply.result;
}

async function until(condition, what) {
    for (const deadline = Date.now() + 30000; Date.now() < deadline; await sleep(2)) {
        const result = await condition();
        if (result) return result;
    }
    throw new Error(`timed out waiting for ${typeof what === 'function' ? what() : what}`);
}

module.exports = { connect, call, callOnce, until };
