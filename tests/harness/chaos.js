// Kills the daemon in the midst of its work, and checks after each kill that pm's list equals the
// real processes and that the app named "bystander" kept its own.
//
// Usage: chaos.js commands|reloads KILLS SEED   at random moments
//        chaos.js spawn|update-old|update-new|update-keeper [STRIDE]   at each system call
// Prints what it did, as JSON.
'use strict';

const assert = require('node:assert');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { call, callOnce, until } = require('./rpc.js');

const [scenario, amount = '1', seedText = '1'] = process.argv.slice(2);
const tag = process.env.CHAOS_TAG ?? `9${process.pid}`; // Ends the victims' command lines.
const report = { kills: 0, cut_off: 0 };

let seed = Number(seedText);
const random = (count) => (seed = (seed * 48271) % 2147483647) % count;

function realPids() {
    const isVictim = (pid) => {
        try {
            return fs.readFileSync(`/proc/${pid}/cmdline`, 'latin1').endsWith(`\0${tag}\0`);
        } catch {
            return false;
        }
    };
    return fs.readdirSync('/proc').filter(Number).filter(isVictim).map(Number);
}

const sorted = (pids) => pids.sort((a, b) => a - b).join();
const pidsOf = (list, test) => sorted(list.filter((row) => test(row) && row.pid).map((row) => row.pid));
const bystanders = (list) => pidsOf(list, (row) => row.name === 'bystander');

// Returns the victims, once nothing is under way.
async function settle(bystandersAtFirst) {
    let list, real;
    await until(
        async () => {
            list = await call('list', { usage: false });
            real = sorted(realPids());
            const atRest = list.every((row) => ['online', 'stopped'].includes(row.status));
            return atRest && pidsOf(list, (row) => row.name !== 'bystander') === real;
        },
        () => `the list to equal the processes ${real}: ${JSON.stringify(list)}`,
    );
    assert.strictEqual(bystanders(list), bystandersAtFirst);
    const victims = list.filter((row) => row.name !== 'bystander');
    const places = new Set(victims.map((row) => `${row.name} ${row.index}`));
    assert.strictEqual(places.size, victims.length, `a duplicate: ${JSON.stringify(victims)}`);
    return victims;
}

const sleeper = (name, instances) => ({ name, script: 'sleep', args: [tag], instances, min_uptime: 10 });

function randomCommand() {
    const name = `victim${random(3)}`;
    const targets = [name];
    return [
        ['start', { apps: [sleeper(name, 1 + random(6))], existing: 'restart' }],
        ['start', { apps: [sleeper(name, 1 + random(6))], existing: 'restart' }],
        ['restart', { targets }],
        ['scale', { name, instances: 1 + random(8) }],
        ['stop', { targets }],
        ['delete', { targets }],
    ][random(6)];
}

async function killDuring(command, withinMs) {
    const { pid } = await call('ping');
    const reply = callOnce(...command);
    await sleep(random(withinMs));
    // Timers are too coarse for the first moments.
    for (const end = performance.now() + random(1000) / 1000; performance.now() < end; );
    process.kill(pid, 'SIGKILL');
    report.kills++;
    report.cut_off += (await reply) === null;
    await until(async () => (await call('ping')).pid !== pid, 'a new daemon');
    return reply;
}

async function commands(others) {
    while (report.kills < Number(amount)) {
        const [method, params] = randomCommand();
        const reply = await killDuring([method, params], 8);
        const name = params.name ?? params.targets?.[0] ?? params.apps[0].name;
        const rows = (await settle(others)).filter((row) => row.name === name);
        // What was reported as done stays done.
        if (!reply?.result) continue;
        if (method === 'delete') assert.strictEqual(rows.length, 0);
        else if (method === 'scale') assert.strictEqual(rows.length, params.instances);
        else assert(rows.every((row) => row.status === (method === 'stop' ? 'stopped' : 'online')));
    }
}

// The caller has started the app "web" with $CHAOS_TAG as its argument.
async function reloads(others) {
    const count = (await settle(others)).length;
    while (report.kills < Number(amount)) {
        await killDuring(['reload', { targets: ['web'] }], 400);
        await call('wait', { targets: ['web'] });
        const victims = await settle(others);
        assert.strictEqual(victims.length, count);
        assert(victims.every((row) => row.status === 'online'));
    }
}

// Kills at the 1st system call, then at the 2nd..., until the command gets through untouched.
async function atEachStep(others, victimOf, command, check) {
    for (let step = 1; ; step += Number(amount)) {
        const killer = spawn('kill_at_syscall', [...victimOf(await call('ping')), step]);
        const exited = once(killer, 'exit');
        await Promise.race([once(killer.stdout, 'data'), exited]);
        const reply = await callOnce(...command);
        killer.stdin.end();
        const [code] = await exited;
        if (code === 77) process.exit(77);
        report.kills += code === 0;
        report.cut_off += reply === null;
        await call('ping');
        await check(await settle(others));
        if (code !== 0) return assert(reply?.result, JSON.stringify(reply));
    }
}

async function atEachStepOfSpawn(others) {
    const start = ['start', { apps: [sleeper('victim', 2)], wait: false }];
    await atEachStep(others, ({ pid }) => [pid], start, async (victims) => {
        assert([0, 2].includes(victims.length));
        assert(victims.every((row) => row.status === 'online' && row.restarts === 0));
        await call('delete', { targets: ['victim'], ignore_missing: true });
    });
}

async function atEachStepOfUpdate(others, victimOf) {
    await call('start', { apps: [sleeper('victim', 2)] });
    const before = pidsOf(await settle(others), Boolean);
    await atEachStep(others, victimOf, ['update'], (victims) =>
        assert.strictEqual(pidsOf(victims, Boolean), before),
    );
}

const scenarios = {
    commands,
    reloads,
    spawn: atEachStepOfSpawn,
    'update-old': (others) => atEachStepOfUpdate(others, ({ pid }) => [pid]),
    'update-new': (others) => atEachStepOfUpdate(others, ({ keeper_pid }) => ['-c', keeper_pid]),
    'update-keeper': (others) => atEachStepOfUpdate(others, ({ keeper_pid }) => [keeper_pid]),
};

(async () => {
    await scenarios[scenario](bystanders(await call('list')));
    console.log(JSON.stringify(report));
})();
