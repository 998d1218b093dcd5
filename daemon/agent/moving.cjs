// Moves idle HTTP/1 connections between instances, through a queue for each port: a socket pair that
// all share. Only a loop that is free takes from it. This side knows when a connection is idle; the
// native side gives it away when a request comes while the loop is blocked.
'use strict';

const net = require('net');
const { setTimeout } = require('timers');
const { constants } = require('os');
const connections = require('./connections.cjs');

const STATE = Symbol('pm.moving');
const BATCH_MAX = 64;
// An instance that has its share leaves the queue to the others for this long.
const YIELD_MS = 2;
const SHARE_LASTS_MS = 2000;
const REPORT_AFTER_MS = 500;
// As Node allows beyond keepAliveTimeout.
const KEEP_ALIVE_MARGIN_MS = 1000;

const { uptime } = process;
const queues = new Map(); // by the native side's number
const byDescriptor = new Map();
const guards = new Map(); // by the prototype of a kind of handle
let native;
let report;
let reportTimer = null;
let arriving = null; // { handle, queue, adopted }, while the server makes a socket of it
let share = { most: Infinity, until: 0 };

// Makes sure that this process keeps the connection. False if it has been given away.
function keep(state) {
  if (state.idle) {
    state.idle = false;
    state.gone = !native.keep(state.fd);
  }
  return !state.gone;
}

// Whatever the app or Node does to a connection that has gone must not reach the client.
function makeGuard(base) {
  const guard = Object.create(base);
  const streamMethods = Object.getOwnPropertyNames(Object.getPrototypeOf(base));
  const writes = streamMethods.filter((name) => /^write(v|Buffer|\w+String)$/.test(name));
  for (const name of [...writes, 'shutdown', 'readStart', 'readStop'])
    guard[name] = function (a, b, c) {
      return keep(this[STATE]) ? base[name].call(this, a, b, c) : -constants.errno.EPIPE;
    };
  for (const name of ['close', 'reset'])
    guard[name] = function (...args) {
      const state = this[STATE];
      const kept = keep(state);
      if (byDescriptor.get(state.fd) === state) {
        byDescriptor.delete(state.fd);
        native.forget(state.fd);
      }
      return base[kept ? name : 'close'].apply(this, args) ?? 0;
    };
  return guard;
}

function markIdle(connection) {
  const state = connection.moving;
  if (!state || state.idle || !canMove(connection.socket) || state.socket.writableLength > 0) return;
  state.idle = native.markIdle(state.fd);
}

function markAllIdle() {
  for (const { connection } of byDescriptor.values())
    if (connection.isBetweenRequests) markIdle(connection);
}

function onOpened(connection, server) {
  const { socket } = connection;
  const handle = socket._handle;
  if (!arriving || handle !== arriving.handle || connection.protocol !== 'http') return;
  const { queue, adopted } = arriving;
  if (!native.follow(handle.fd, queue.number)) return;
  const base = Object.getPrototypeOf(handle);
  if (!guards.has(base)) guards.set(base, makeGuard(base));
  const state = { connection, socket, queue, fd: handle.fd, idle: false, gone: false, adopted };
  handle[STATE] = connection.moving = state;
  Object.setPrototypeOf(handle, guards.get(base));
  byDescriptor.set(state.fd, state);
  // To the server it is new, and would be kept for longer than its client has been told.
  if (adopted && server.keepAliveTimeout) socket.setTimeout(server.keepAliveTimeout + KEEP_ALIVE_MARGIN_MS);
  markIdle(connection);
}

function onBegan({ moving: state }) {
  if (!state) return;
  state.idle = false;
  if (state.adopted) state.socket.setTimeout(state.queue.server.timeout || 0);
  state.adopted = false;
}

function onGiven(fd) {
  const state = byDescriptor.get(fd);
  if (state && !keep(state)) state.socket.destroy();
  reportTimer ??= setTimeout(() => {
    reportTimer = null;
    report({ act: 'moved' });
  }, REPORT_AFTER_MS).unref();
}

// Node has no public way to make only a handle of a descriptor.
function handleOf(fd) {
  const wrapper = new net.Socket({ fd, pauseOnCreate: true });
  const handle = wrapper._handle;
  wrapper._handle = null;
  return handle;
}

function take(queue) {
  for (const fd of native.take(queue.number)) {
    const handle = handleOf(fd);
    arriving = { handle, queue, adopted: true };
    queue.listener.onconnection(0, handle);
  }
}

const isOverShare = (margin) => byDescriptor.size + margin > share.most && uptime() < share.until;

function onQueued(number) {
  const queue = queues.get(number);
  const { server } = queue;
  const isFull = () => server.maxConnections && server._connections >= server.maxConnections;
  if (!isOverShare(1) && !isFull()) return take(queue);
  native.configure(number, false, queue.gives);
  setTimeout(() => {
    if (!queues.has(number)) return;
    native.configure(number, queue.takes, queue.gives);
    if (queue.takes && !isFull()) take(queue);
  }, YIELD_MS).unref();
}

// Gives away up to `most` of the queue's idle connections.
function give(queue, most, batchSize) {
  const idle = [];
  for (const state of byDescriptor.values()) {
    if (idle.length === most) break;
    if (state.idle && state.queue === queue) idle.push(state);
  }
  for (let from = 0; from < idle.length; from += batchSize) {
    const batch = idle.slice(from, from + batchSize).filter((state) => keep(state));
    const error = native.give(queue.number, batch.map((state) => state.fd));
    for (const state of batch) {
      state.gone = !error;
      if (error) markIdle(state.connection);
      else state.socket.destroy();
    }
    if (error && error !== constants.errno.EAGAIN) queue.broken = true;
    if (error) return;
  }
}

// In small steps, so that they spread.
function shed() {
  if (!isOverShare(0)) return;
  for (const queue of queues.values()) {
    const count = Math.min(Math.ceil((byDescriptor.size - share.most) / 16), BATCH_MAX);
    if (count > 0 && queue.gives && native.isEmpty(queue.number)) give(queue, count, count);
  }
  setTimeout(shed, 1).unref();
}

function canMove(socket) {
  const state = socket._handle?.[STATE];
  return Boolean(state?.queue.allowed) && !state.queue.broken && !state.gone && !state.connection.pinned;
}

// Returns why connections cannot move, if so.
function load(send) {
  report = send;
  // Trying would print a warning there.
  if (process.permission) return 'permission';
  try {
    const addon = { exports: {} };
    process.dlopen(addon, `${__dirname}/agent.node`);
    addon.exports.start(onQueued, onGiven);
    native = addon.exports;
  } catch {
    return 'unloadable';
  }
  Object.assign(connections.hooks, { opened: onOpened, began: onBegan, idle: markIdle });
}

// `listener` is the server's handle. Null unless its connections are of a kind that can move.
function addQueue(server, listener) {
  const isPlainHttp = server.httpAllowHalfOpen !== undefined && !server.setSecureContext;
  const number = native && isPlainHttp ? native.addQueue() : -1;
  if (number < 0) return null;
  const queue = { number, server, listener, allowed: false, takes: false, gives: false, broken: false };
  queues.set(number, queue);
  return queue;
}

// With `allowed`, connections may move at all; with `gives`, there is another instance to take them.
function configure(queue, { allowed, takes, gives }) {
  Object.assign(queue, { allowed, takes, gives });
  native.configure(queue.number, takes, gives);
  markAllIdle();
}

function removeQueue(queue) {
  queue.allowed = false;
  queues.delete(queue.number);
  for (const state of byDescriptor.values())
    if (state.queue === queue && !keep(state)) state.socket.destroy();
  native.removeQueue(queue.number);
}

module.exports = {
  load,
  addQueue,
  configure,
  removeQueue,
  canMove,
  count: () => byDescriptor.size,
  setEnd: (queue, end, fd) => native.setEnd(queue.number, end === 'send', fd),
  // The server is about to get this handle, from the port that `queue` belongs to.
  expect(handle, queue) {
    arriving = queue && { handle, queue, adopted: false };
  },
  giveAll() {
    // Pausing and resuming a socket takes its mark away.
    markAllIdle();
    const batchSize = Math.min(Math.ceil(byDescriptor.size / 128), BATCH_MAX);
    for (const queue of queues.values()) if (queue.allowed) give(queue, Infinity, batchSize);
  },
  keepAtMost(most) {
    const shedding = isOverShare(0);
    share = { most, until: uptime() + SHARE_LASTS_MS / 1000 };
    if (!shedding) shed();
  },
};
