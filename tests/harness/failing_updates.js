// Usage: failing_updates.js TRIES
// Each try is a new client that sends `save` and an `update` that fails, in one batch. The one
// opens files on a thread while the other replaces the journal and starts a process.
'use strict';

const assert = require('node:assert');
const net = require('node:net');
const readline = require('node:readline');

const batch = [
    { jsonrpc: '2.0', id: 'save', method: 'save' },
    { jsonrpc: '2.0', id: 'update', method: 'update', params: { program: '/bin/false' } },
];

async function firstLine(socket) {
    for await (const line of readline.createInterface({ input: socket })) return line;
}

(async () => {
    for (let attempt = 1; attempt <= Number(process.argv[2]); attempt++) {
        const socket = net.connect(`${process.env.PM_HOME}/pm.sock`);
        socket.setTimeout(20000, () => assert.fail(`client ${attempt} got no answer`));
        socket.write(`${JSON.stringify(batch)}\n`);
        const line = await firstLine(socket);
        socket.destroy();
        assert(line, `client ${attempt} was cut off`);
        const { save, update } = Object.fromEntries(JSON.parse(line).map((reply) => [reply.id, reply]));
        assert(save.result?.saved, `client ${attempt}: ${line}`);
        assert.match(update.error.message, /trial run exited with code 1/);
    }
})();
