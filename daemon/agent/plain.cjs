// Loaded into a Node app that is no cluster. The app binds and accepts as it would anyway, and the
// daemon gets a copy of each listening socket, to keep it open for the next process. Apps outlive
// `pm update`, so a later daemon must still understand this copy's messages.
//
// The app may run on any Node, however old, so this file keeps to old syntax.
'use strict';

const OLDEST_NODE = 18;
const REUSE_PORT_FLAG = 2;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

// `inherited` has the descriptor of each socket that the last process left, by its address.
function install(inherited) {
  const { closeSync } = require('fs');
  const { Server } = require('net');
  const { setImmediate, setInterval, clearInterval } = require('timers');
  const { track } = require('./connections.cjs');
  const { afterSlowRequests, drain } = require('./drain.cjs');
  const moving = require('./moving.cjs');
  const { send } = require('./send.cjs');

  const { channel, disconnect } = process;
  const listen = Server.prototype._listen2;
  const listeners = new Map(); // by address: { server, handle, close, held, queue }
  const postponed = [];
  let releases = 0;
  let confirmed = 0;
  let holding = true;
  let draining = false;
  let hasLoadedMoving = false;

  function release(address) {
    if (!draining && process.connected) send({ act: 'release', address, serial: ++releases });
  }

  function closeInherited(address) {
    if (inherited.has(address)) closeSync(inherited.get(address));
    inherited.delete(address);
  }

  function releaseInherited(isInTheWay) {
    for (const address of Array.from(inherited.keys()).filter(isInTheWay)) {
      closeInherited(address);
      release(address);
    }
  }

  function noteConfirmed(serial) {
    confirmed = Math.max(confirmed, serial);
    if (confirmed === releases) postponed.splice(0).forEach((resume) => resume());
  }

  // A port is free only once the daemon has closed its copy too.
  function postpone(server, args) {
    const { _listeningId } = server; // which close() changes
    channel.refCounted();
    postponed.push(() => {
      channel.unrefCounted();
      if (server._listeningId === _listeningId) server._listen2(...args);
    });
  }

  // With only one process, connections move only from a draining one to the next.
  function addQueue(server, handle) {
    if (!hasLoadedMoving) moving.load(() => {});
    hasLoadedMoving = true;
    const onconnection = handle.onconnection.bind(handle);
    const queue = moving.addQueue(server, { onconnection });
    if (queue)
      handle.onconnection = (error, client) => {
        moving.expect(client, queue);
        onconnection(error, client);
      };
    return queue;
  }

  function setQueueEnd({ queue: address, end }, handle) {
    const { queue } = listeners.get(address) || {};
    if (queue) moving.setEnd(queue, end, handle.fd);
    if (queue && end === 'receive') moving.configure(queue, { allowed: true, takes: true, gives: false });
    handle.close();
  }

  function forget(address) {
    const { held, queue } = listeners.get(address);
    listeners.delete(address);
    if (queue) moving.removeQueue(queue);
    if (held) release(address);
  }

  function follow(server, address, held) {
    const handle = server._handle;
    const listener = { server, handle, close: handle.close, held, queue: addQueue(server, handle) };
    listeners.set(address, listener);
    track(server);
    handle.close = function (...args) {
      if (listeners.get(address) === listener) forget(address);
      return listener.close.apply(this, args);
    };
    // By then a port that was only probed has been closed, and the daemon need not hear of it.
    setImmediate(() => {
      if (listeners.get(address) !== listener || !holding) return;
      listener.held = true;
      send({ act: 'hold', address, moves: Boolean(listener.queue) }, handle);
    });
  }

  Server.prototype._listen2 = function (...args) {
    const [host, port, , backlog, , flags] = args;
    if (this._handle || !(port > 0)) return listen.apply(this, args);
    const address = `${port} ${host || '*'} ${flags || 0}`;
    const fd = inherited.get(address);
    if (fd === undefined) {
      releaseInherited((other) => parseInt(other, 10) === port);
      if (confirmed < releases) return postpone(this, args);
      listen.apply(this, args);
    } else {
      inherited.delete(address);
      listen.call(this, null, null, null, backlog, fd);
      const bound = this.address();
      if (bound) this._connectionKey = `${bound.family.slice(-1)}:${bound.address}:${port}`;
    }
    // A held socket with reusePort would be dealt connections that another process could serve.
    if (this._handle && holding && !(flags & REUSE_PORT_FLAG)) follow(this, address, fd !== undefined);
  };

  function stopHolding() {
    holding = false;
    releaseInherited(() => true);
    for (const address of listeners.keys()) forget(address);
  }

  // To the app the server still listens: it has an address, can be closed, and keeps the process
  // alive until the stop signal comes.
  function stopAccepting({ server, handle, close }) {
    const bound = server.address();
    const keepAlive = setInterval(() => {}, LONGEST_TIMER_MS);
    if (server._unref) keepAlive.unref();
    close.call(handle);
    handle.getsockname = (out) => Object.assign(out, bound) && 0;
    handle.ref = () => keepAlive.ref();
    handle.unref = () => keepAlive.unref();
    handle.close = () => clearInterval(keepAlive);
  }

  // `message.moves` says that another process will follow.
  function onDrain(message) {
    draining = true;
    holding = false;
    if (!message.moves) return beginDrain(message);
    afterSlowRequests(message.timeout, (timeout) => beginDrain(Object.assign(message, { timeout })));
  }

  function beginDrain(message) {
    listeners.forEach(stopAccepting);
    for (const { queue } of listeners.values())
      if (queue) moving.configure(queue, { allowed: queue.allowed && message.moves, takes: false, gives: false });
    listeners.clear();
    drain(message, send, moving);
  }

  // Its workers accept on its sockets, and nothing here could drain them.
  require('cluster').once('setup', stopHolding);

  // With no channel, the daemon could not be told that a server has closed.
  process.disconnect = function () {
    stopHolding();
    noteConfirmed(releases);
    return disconnect.call(this);
  };

  process.prependListener('internalMessage', (message, handle) => {
    if (message.cmd !== 'NODE_PM') return;
    if (message.ping) send({ pong: message.ping });
    else if (message.offer) send({ act: 'queue', address: message.offer });
    else if (message.end) setQueueEnd(message, handle);
    else if (message.released) noteConfirmed(message.released);
    else if (message.expired) closeInherited(message.expired);
    else if (message.drain && !draining) onDrain(message);
  });
}

// The app, and the children that it forks, see a plain `node app.js`.
const flagAt = process.execArgv.findIndex((arg) => arg.endsWith('/plain.cjs'));
if (flagAt > 0) process.execArgv.splice(flagAt - 1, 2);
const { PM_AGENT_PID, PM_HELD_PORTS } = process.env;
delete process.env.PM_AGENT_PID;
delete process.env.PM_HELD_PORTS;

// Neither a worker thread nor the child of a wrapper named `node` has the descriptors.
const isMain = Number(PM_AGENT_PID) === process.pid && process.connected;
if (isMain && parseInt(process.versions.node, 10) >= OLDEST_NODE)
  install(new Map(Object.entries(JSON.parse(PM_HELD_PORTS))));
for (const file of Object.keys(require.cache)) if (file.startsWith(`${__dirname}/`)) delete require.cache[file];
