// Loaded into each cluster worker before the app, for what only the inside of the process can do:
// answer pings, accept from a lent socket, and drain. Apps outlive `pm update`, so a later daemon
// must still understand this copy's messages.
'use strict';

// An idle connection may be about to send a request, so it gets this long to do so.
const IDLE_GRACE_MS = 300;
// The same for a connection that has not spoken yet, or whose protocol is unknown.
const UNKNOWN_GRACE_MS = 1000;
const DRAIN_POLL_MS = 10;
// The kernel lowers this to its own limit, which the daemon asked for too.
const BACKLOG = 65535;

const { setImmediate, setInterval, setTimeout, clearInterval } = require('timers');

function install(cluster) {
  const channel = process.channel;
  const processSend = process.send;
  const send = (message) => {
    if (process.connected) processSend.call(process, { cmd: 'NODE_PM', ...message }, () => {});
  };

  const servers = new Map(); // by the daemon's key: { server, handle, lent }
  const sockets = new Set();
  const sessions = new Set();
  const tracked = new WeakSet();
  let closed = 0;
  let replyKey;
  let draining = false;

  function track(server) {
    if (tracked.has(server)) return;
    tracked.add(server);
    const secure = typeof server.setSecureContext === 'function';
    function forget() {
      sockets.delete(this);
      closed++;
    }
    server.prependListener(secure ? 'secureConnection' : 'connection', (socket) => {
      sockets.add(socket);
      socket.on('close', forget);
    });
    server.on('session', (session) => {
      sessions.add(session);
      session.once('close', () => sessions.delete(session));
      if (draining) session.close();
    });
  }

  function recall(key) {
    const entry = servers.get(key);
    entry?.lent?.close();
    if (entry) entry.lent = null;
  }

  function lend(key, socket) {
    recall(key);
    const entry = servers.get(key);
    if (!entry || draining) return socket.close();
    entry.lent = socket;
    socket.onconnection = (error, client) => {
      if (!error) entry.handle.onconnection(0, client);
    };
    socket.listen(BACKLOG);
    socket.unref();
  }

  function register(key, server, handle) {
    servers.set(key, { server, handle, lent: null });
    track(server);
    const close = handle.close;
    handle.close = function (...args) {
      if (servers.get(key)?.handle === handle) {
        recall(key);
        servers.delete(key);
      }
      return close.apply(this, args);
    };
  }

  // Cluster's own listeners would keep a finished job alive for ever. Only a listen() that awaits
  // its answer should.
  const ownListeners = process.listenerCount('message') + process.listenerCount('disconnect');
  for (let i = 0; i < ownListeners; i++) channel.unrefCounted();

  const getServer = cluster._getServer;
  cluster._getServer = (server, options, callback) => {
    channel.refCounted();
    getServer(server, options, (error, handle) => {
      channel.unrefCounted();
      if (!error && typeof handle.listen === 'function') register(replyKey, server, handle);
      callback(error, handle);
    });
  };

  function drain() {
    if (draining) return;
    draining = true;
    for (const key of servers.keys()) recall(key);
    const lastAnswer = (response) => {
      if (response && !response.headersSent) response.shouldKeepAlive = false;
    };
    require('diagnostics_channel').subscribe('http.server.request.start', ({ response }) =>
      lastAnswer(response),
    );
    for (const socket of sockets) lastAnswer(socket._httpMessage);
    for (const session of sessions) session.close();

    const seen = new WeakMap();
    const began = Date.now();
    const isHttp = (socket) => socket.server?.httpAllowHalfOpen !== undefined;
    const isEventStream = (response) => /content-type: *text\/event-stream/i.test(response._header);

    function isBusy(socket, now) {
      const bytes = socket.bytesRead + socket.bytesWritten;
      if (seen.get(socket)?.bytes !== bytes) seen.set(socket, { bytes, at: now });
      const quiet = now - seen.get(socket).at;
      if (!isHttp(socket)) {
        const unanswered = socket.bytesRead > 0 && socket.bytesWritten === 0;
        return unanswered || quiet < UNKNOWN_GRACE_MS;
      }
      if (!socket.parser) return false; // upgraded, or HTTP/2
      if (socket._httpMessage) return !isEventStream(socket._httpMessage);
      const grace = socket.bytesWritten > 0 ? IDLE_GRACE_MS : UNKNOWN_GRACE_MS;
      return socket.writableLength > 0 || quiet < grace;
    }

    // A server counts connections in their TLS handshake too.
    const handshakes = () =>
      [...servers.values()].reduce((sum, { server }) => sum + server._connections, 0) > sockets.size;

    function check() {
      const now = Date.now();
      const busy = [...sockets].filter((socket) => isBusy(socket, now));
      if (busy.length > 0 || sessions.size > 0) return;
      if (now - began < UNKNOWN_GRACE_MS && handshakes()) return;
      clearInterval(timer);
      // What stays open would keep the app's own server.close() from finishing. Its signal handler
      // gets a moment to say goodbye on the upgraded connections first.
      for (const socket of sockets) if (socket.parser && !socket._httpMessage) socket.destroy();
      setTimeout(() => sockets.forEach((socket) => socket.destroy()), UNKNOWN_GRACE_MS).unref();
      send({ act: 'drained' });
    }
    const timer = setInterval(check, DRAIN_POLL_MS).unref();
    check();
  }

  process.prependListener('internalMessage', (message, handle) => {
    if (message.cmd === 'NODE_CLUSTER') replyKey = message.key;
    if (message.cmd !== 'NODE_PM') return;
    if (message.ping) {
      // Answer after the next poll, so that a request that is already here has had its turn.
      setImmediate(() => setImmediate(() => send({ pong: message.ping, closed })));
    } else if (message.lend) {
      lend(message.lend, handle);
    } else if (message.recall) {
      recall(message.recall);
    } else if (message.drain) {
      drain();
    }
  });
}

// The app, and the children that it forks, see a plain `node app.js`.
const flagAt = process.execArgv.findIndex((arg) => arg.endsWith('/preload.cjs'));
if (flagAt > 0) process.execArgv.splice(flagAt - 1, 2);
delete require.cache[__filename];

// Worker threads load this too, and have no channel.
if (require('worker_threads').isMainThread && require('cluster').isWorker) install(require('cluster'));
