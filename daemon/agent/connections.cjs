// Knows the connections of the app's servers, and on each whether a request is open.
'use strict';

const CONNECTION = Symbol('pm.connection');

const all = new Set();
const sessions = new Set(); // of HTTP/2
const servers = new Set();
const counts = { closed: 0 };
// For the module that moves connections.
const hooks = { opened() {}, began() {}, idle() {} };

class Connection {
  begun = 0;
  finished = 0;
  unread = null; // a request that was answered before its body had come
  readAtLastWrite = 0;
  pinned = false; // the app knows something of it that another instance would not
  moving = null; // the state of one that can move

  constructor(socket, protocol) {
    this.socket = socket;
    this.protocol = protocol;
  }

  get isBetweenRequests() {
    return this.begun === this.finished && !this.unread;
  }
}

function onMessageBegin() {
  const connection = this.socket?.[CONNECTION];
  if (!connection) return;
  connection.begun++;
  hooks.began(connection);
}

function onResponseFinish({ request, response, socket }) {
  const connection = socket[CONNECTION];
  if (!connection) return;
  connection.finished++;
  const credentials = request.headers?.authorization;
  if (response._last || (credentials && /^(ntlm|negotiate)\b/i.test(credentials)))
    connection.pinned = true;
  if (!request.complete) {
    connection.unread = request;
    request.once('end', () => {
      if (connection.unread === request) connection.unread = null;
      if (connection.isBetweenRequests) hooks.idle(connection);
    });
  } else if (connection.isBetweenRequests) {
    hooks.idle(connection);
  }
}

function onClose() {
  all.delete(this[CONNECTION]);
  counts.closed++;
}

function writeAndNote(...args) {
  this[CONNECTION].readAtLastWrite = this.bytesRead;
  return Object.getPrototypeOf(this)._writeGeneric.apply(this, args);
}

// It runs after the server's own listener, which has attached the parser.
function onConnection(socket) {
  if (socket.destroyed || socket[CONNECTION]) return;
  const { parser } = socket;
  const protocol = parser ? 'http' : this.updateSettings ? 'http2' : 'unknown';
  const connection = new Connection(socket, protocol);
  socket[CONNECTION] = connection;
  all.add(connection);
  socket.on('close', onClose);
  if (parser) parser[parser.constructor.kOnMessageBegin] = onMessageBegin;
  else if (protocol === 'unknown' && socket._writeGeneric) socket._writeGeneric = writeAndNote;
  hooks.opened(connection, this);
}

function onSession(session) {
  sessions.add(session);
  session.once('close', () => sessions.delete(session));
}

let finishes; // Node 18 forgets the subscribers of a channel that nobody refers to

function track(server) {
  if (!finishes) {
    finishes = require('diagnostics_channel').channel('http.server.response.finish');
    finishes.subscribe(onResponseFinish);
  }
  if (servers.has(server)) return;
  servers.add(server);
  const event = typeof server.setSecureContext === 'function' ? 'secureConnection' : 'connection';
  server.on(event, onConnection);
  server.on('session', onSession);
  server.on('close', function forget() {
    if (server.listening) return;
    servers.delete(server);
    server.off(event, onConnection).off('session', onSession).off('close', forget);
  });
}

module.exports = { all, sessions, servers, counts, hooks, track };
