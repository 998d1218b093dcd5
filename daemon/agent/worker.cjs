// A cluster worker's side of the daemon's messages, beyond what Node does by itself.
'use strict';

const cluster = require('cluster');
const net = require('net');
const { constants } = require('os');
const { setImmediate } = require('timers');
const connections = require('./connections.cjs');
const { send } = require('./send.cjs');
const moving = require('./moving.cjs');
const { drain } = require('./drain.cjs');

// The kernel lowers this to its own limit, which the daemon asked for too.
const BACKLOG = 65535;
// The sequence number of a connection that is meant for this instance alone: a health check's.
const PRIVATE_SEQUENCE = -1;

const servers = new Map(); // by the daemon's key: { handle, lent, queue }
const indexes = new Set();
const ownListens = new WeakMap();
let replyKey;
let draining = false;

function recall(entry) {
  entry.lent?.close();
  entry.lent = null;
}

function lend(entry, socket) {
  if (entry) recall(entry);
  if (!entry || draining) return socket.close();
  entry.lent = socket;
  socket.onconnection = (error, client) => {
    if (error) return;
    moving.expect(client, entry.queue);
    entry.handle.onconnection(0, client);
  };
  socket.listen(BACKLOG);
  socket.unref();
}

function afterClose(handle, then) {
  const close = handle.close;
  handle.close = function (...args) {
    handle.close = close;
    then();
    return close.apply(this, args);
  };
}

function register(key, server, handle) {
  const entry = { handle, lent: null, queue: moving.addQueue(server, handle) };
  servers.set(key, entry);
  connections.track(server);
  afterClose(handle, () => {
    recall(entry);
    if (entry.queue) moving.removeQueue(entry.queue);
    servers.delete(key);
  });
}

// Workers share the socket of the same address and index. Node's own index counts failed tries too.
function takeIndex({ address, port, addressType }) {
  for (let index = 0; ; index++) {
    const name = `${addressType} ${port} ${index} ${address}`;
    if (indexes.has(name)) continue;
    indexes.add(name);
    return { index, release: () => indexes.delete(name) };
  }
}

// Before version 22, Node pads the name to the full length, as a client too.
const abstractName = (address) =>
  `@${address.slice(1)}`.padEnd(parseInt(process.versions.node, 10) < 22 ? 108 : 0, '@');

// This Node may have a capability that the daemon lacks. The daemon then listens on its socket.
function bindForDaemon({ address, port, addressType, flags, index }) {
  const handle = net._createServerHandle(address, port, addressType, undefined, flags);
  if (typeof handle === 'number') return;
  if (handle.getsockname({}) !== 0) handle.close();
  else send({ act: 'bound', address, port, index }, handle, () => handle.close());
}

function interceptListen() {
  const channel = process.channel;
  // Cluster's own listeners would keep a finished job alive for ever. Only a listen() that awaits
  // its answer should.
  const ownListeners = process.listenerCount('message') + process.listenerCount('disconnect');
  for (let i = 0; i < ownListeners; i++) channel.unrefCounted();

  const getServer = cluster._getServer;
  cluster._getServer = (server, options, callback) => {
    const { index, release } = takeIndex(options);
    const request = { ...options, index };
    // Node would take the name of an abstract socket for a path.
    if (options.address?.[0] === '\0')
      Object.assign(request, { address: null, abstract: abstractName(options.address) });
    channel.refCounted();
    getServer(server, request, (error, handle) => {
      const isDenied = error === -constants.errno.EACCES && server instanceof net.Server && options.port > 0;
      if (!isDenied) return onAnswer(error, handle);
      // If this fails, another worker may just have done it.
      bindForDaemon(request);
      getServer(server, request, onAnswer);
    });

    function onAnswer(error, handle) {
      channel.unrefCounted();
      if (error) release();
      else afterClose(handle, release);
      if (!error && typeof handle.listen === 'function') register(replyKey, server, handle);
      if (error && ownListens.has(server)) return ownListens.get(server)();
      callback(error, handle);
    }
  };

  // With reusePort a worker would bind a socket of its own, whose waiting connections are lost when
  // it exits. That remains for a port that another program shares.
  const listen = net.Server.prototype.listen;
  net.Server.prototype.listen = function (options, ...rest) {
    ownListens.delete(this);
    if (!options?.reusePort || options.exclusive) return listen.apply(this, arguments);
    ownListens.set(this, () => listen.call(this, options));
    return listen.call(this, { ...options, reusePort: false }, ...rest);
  };
}

function install() {
  const agent = moving.load(send) ?? 'full';
  interceptListen();

  function onMessage(message, handle) {
    const queue = servers.get(message.queue)?.queue;
    if (message.ping) {
      const answer = () =>
        send({ pong: message.ping, closed: connections.counts.closed, open: moving.count(), agent });
      // After the next poll, so that a request that is already here has had its turn.
      setImmediate(() => setImmediate(answer));
    } else if (message.lend) {
      lend(servers.get(message.lend), handle);
    } else if (servers.has(message.recall)) {
      recall(servers.get(message.recall));
    } else if (message.end) {
      if (queue && handle) moving.setEnd(queue, message.end, handle.fd);
      handle?.close();
    } else if (queue) {
      moving.configure(queue, { ...message, takes: message.takes && !draining });
    } else if (message.share) {
      moving.keepAtMost(message.share);
    } else if (message.drain) {
      draining = true;
      for (const entry of servers.values()) {
        recall(entry);
        // A daemon that has only just taken over may not have said so.
        if (entry.queue) moving.configure(entry.queue, { ...entry.queue, takes: false });
      }
      drain(message, send, moving);
    }
  }

  process.prependListener('internalMessage', (message, handle) => {
    if (message.cmd === 'NODE_PM') return onMessage(message, handle);
    if (message.cmd !== 'NODE_CLUSTER') return;
    replyKey = message.key;
    if (message.act === 'newconn' && message.seq !== PRIVATE_SEQUENCE)
      moving.expect(handle, servers.get(message.key)?.queue);
  });
}

module.exports = { install };
