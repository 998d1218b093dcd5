// Evaluates a JavaScript config for pm. Descriptor 3 holds the request; the reply is added to it.
'use strict';

const fs = require('fs');

const EXCHANGE_FD = 3;
const request = JSON.parse(fs.readFileSync(EXCHANGE_FD, 'utf8'));

async function load() {
    if (request.expression !== undefined) {
        const code = `(require) => (${request.expression}\n)`;
        const evaluate = require('vm').runInThisContext(code, { filename: request.path });
        return evaluate(require('module').createRequire(request.path));
    }
    let exported;
    try {
        exported = require(request.path);
    } catch (error) {
        if (error.code !== 'ERR_REQUIRE_ESM' && error.code !== 'ERR_REQUIRE_ASYNC_MODULE')
            throw error;
        exported = await import(require('url').pathToFileURL(request.path));
    }
    return exported && exported.default && !exported.apps ? exported.default : exported;
}

// Makes text of what JSON has no form for.
function toJson(value) {
    const environments = new Set();
    return JSON.stringify(value, function (key, member) {
        if (/^env(_|$)/.test(key)) environments.add(member);
        if (typeof member === 'string' && member.includes('\0'))
            throw new Error(`${key}: a string cannot hold a NUL`);
        if (typeof member === 'bigint' || member instanceof RegExp) return String(member);
        if (typeof member !== 'number' || Math.abs(member) <= Number.MAX_SAFE_INTEGER)
            return member;
        return Number.isFinite(member) || environments.has(this) ? String(member) : null;
    });
}

function describe(error) {
    const place = `${require('path').basename(request.path)}:`;
    const stack = String(error && error.stack);
    const line = stack.includes(place) ? parseInt(stack.split(place)[1], 10) : 0;
    return { error: String(error).split('\n')[0], line: line || 0 };
}

async function evaluate() {
    // Under PM2 a config runs inside the command: it can read the command's arguments, and what
    // it adds to process.env, as dotenv does, reaches the apps.
    const command = fs.readFileSync(`/proc/${process.ppid}/cmdline`, 'utf8');
    process.argv = [process.execPath, ...command.split('\0').slice(0, -1)];
    if (request.emptyEnvironment) Object.keys(process.env).forEach((name) => delete process.env[name]);
    const before = { ...process.env };
    const config = await load();
    const added = Object.entries(process.env).filter(([name, value]) => before[name] !== value);
    return toJson({ config, variables: Object.fromEntries(added) });
}

evaluate()
    .catch((error) => JSON.stringify(describe(error)))
    .then((reply) => {
        fs.writeFileSync(EXCHANGE_FD, reply);
        process.exit(0);
    });
