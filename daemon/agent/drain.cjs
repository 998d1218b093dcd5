// Finishes what is open before the app is signalled. The caller has stopped new connections.
'use strict';

const { setImmediate, setInterval, setTimeout, clearInterval } = require('timers');
const connections = require('./connections.cjs');

const TICK_MS = 10;
// An idle connection that cannot move may be about to send a request, and gets this long to do so.
// Counted in ticks, so that time in which the loop was blocked does not count.
const IDLE_TICKS = 30;
// The same for one that has not spoken yet, and for a WebSocket once the app has its signal.
const SILENT_TICKS = 100;
// The time that the app's signal handler has to say goodbye on a stream.
const GOODBYE_MS = 1000;
// For afterSlowRequests(): what counts as slow, and the time that is kept for the drain itself.
const SLOW_MS = 250;
const LAST_DRAIN_MS = 1000;

const { uptime } = process;
const clock = () => uptime() * 1000;

let draining = false;
let patient;

const isEventStream = (response) => /content-type: *text\/event-stream/i.test(response?._header);

// 'request', 'idle', or for what may never end 'stream' and 'upgraded'.
function stateOf(connection) {
  const { socket, protocol } = connection;
  if (protocol === 'http2') return 'stream';
  if (protocol === 'unknown')
    return !patient && socket.bytesRead > connection.readAtLastWrite ? 'request' : 'stream';
  if (!socket.parser) return 'upgraded';
  if (isEventStream(socket._httpMessage)) return 'stream';
  const open = socket._httpMessage || !connection.isBetweenRequests || socket.writableLength > 0;
  return open ? 'request' : 'idle';
}

// Also if the app asks for keep-alive by a header of its own.
function makeLast(response) {
  if (!response || response.headersSent || Object.hasOwn(response, '_storeHeader')) return;
  const storeHeader = response._storeHeader;
  response.shouldKeepAlive = false;
  response._storeHeader = function (firstLine, headers) {
    storeHeader.call(this, firstLine, headers);
    if (this.statusCode === 101) return;
    this._header = this._header.replace(/\r\nconnection: *keep-alive\r/gi, '\r\nConnection: close\r');
    this._last = true;
  };
}

// With `message.patient`, others serve meanwhile, so streams too get until `timeout`. `mover` is
// moving.cjs, if connections may move.
function drain(message, send, mover) {
  const { timeout = Infinity } = message;
  patient = message.patient;
  if (draining) return;
  draining = true;
  const began = clock();
  const silence = new WeakMap();
  let ticks = 0;
  let lastTickAt = began;
  let drained = false;
  let streamingSaidAt = -Infinity;

  // A client that always has a request on its way never leaves the gap that a move needs.
  const willMove = (socket) => clock() - began < timeout / 2 && mover?.canMove(socket);
  const starts = require('diagnostics_channel').channel('http.server.request.start');
  const onStart = ({ response, socket }) => willMove(socket) || makeLast(response);
  starts.subscribe(onStart);

  function silentTicks(socket) {
    const bytes = socket.bytesRead + socket.bytesWritten;
    if (silence.get(socket)?.bytes !== bytes) silence.set(socket, { bytes, since: ticks });
    return ticks - silence.get(socket).since;
  }

  // A server counts connections in their TLS handshake too.
  const hasHandshakes = () =>
    [...connections.servers].reduce((sum, server) => sum + server._connections, 0) >
    [...connections.all].filter(({ socket }) => !socket.destroyed).length;

  function check() {
    const now = clock();
    // Otherwise a request may have come, unread, while the loop was blocked.
    const onTime = now - lastTickAt < 3 * TICK_MS;
    lastTickAt = now;
    ticks++;
    mover?.giveAll();
    for (const session of connections.sessions) session.close();
    let requests = (ticks < SILENT_TICKS && hasHandshakes()) || (!patient && connections.sessions.size > 0);
    let streams = connections.sessions.size > 0;
    for (const connection of connections.all) {
      const { socket } = connection;
      if (socket.destroyed) continue;
      const state = stateOf(connection);
      const silent = silentTicks(socket);
      const isNew = socket.bytesRead === 0 && silent < SILENT_TICKS;
      if (state === 'request' && !willMove(socket)) makeLast(socket._httpMessage);
      if (state === 'idle' && onTime && !isNew && silent >= IDLE_TICKS && !willMove(socket)) socket.destroy();
      else if (state === 'request' || state === 'idle' || isNew) requests = true;
      else if (drained && state === 'upgraded' && silent >= SILENT_TICKS) socket.destroy();
      else streams = true;
      if (!drained && state === 'upgraded') silence.delete(socket);
    }
    if (!drained && !requests && !(patient && streams)) {
      drained = true;
      send({ act: 'drained' });
    } else if (!drained && !requests && now - streamingSaidAt > 1000) {
      // Again and again, since a new daemon would not know.
      streamingSaidAt = now;
      send({ act: 'streaming' });
    }
    if (drained && !requests && !streams) {
      clearInterval(timer);
      starts.unsubscribe(onStart);
    }
  }

  // What stays open would keep the app's own server.close() from finishing.
  function endStreams() {
    patient = false;
    for (const connection of connections.all)
      if (stateOf(connection) !== 'request') connection.socket.destroy();
  }

  // After the poll, in which whatever had arrived was read.
  const timer = setInterval(() => setImmediate(check), TICK_MS).unref();
  if (timeout + GOODBYE_MS < 2 ** 31) setTimeout(endStreams, timeout + GOODBYE_MS).unref();
  setImmediate(check);
}

// For an app that nobody stands in for. While it drains, new clients wait, so it goes on serving them
// for as long as it has slow requests, such as long polls. Then it calls back with the time left.
function afterSlowRequests(timeout, then) {
  const began = clock();
  const latest = began + timeout - LAST_DRAIN_MS;
  const open = () =>
    [...connections.all]
      .filter((connection) => stateOf(connection) === 'request')
      .map((connection) => ({ connection, finished: connection.finished }));
  const isStillOpen = ({ connection, finished }) =>
    connections.all.has(connection) && connection.finished === finished && stateOf(connection) === 'request';

  (function awaitAll(requests, since) {
    const now = clock();
    const left = requests.filter(isStillOpen);
    if (now >= latest || (left.length === 0 && now - since < SLOW_MS)) then(timeout - (now - began));
    else if (left.length === 0) awaitAll(open(), now);
    else setTimeout(awaitAll, TICK_MS, left, since).unref();
  })(open(), began);
}

module.exports = { afterSlowRequests, drain };
