// The agent's messages to the daemon.
'use strict';

const processSend = process.send;

function send(fields, handle, sent = () => {}) {
  if (!process.connected) return;
  processSend.call(process, { cmd: 'NODE_PM', ...fields }, handle, sent);
  // Node would hold back the app's messages until this came, and throw if it came twice, as it
  // could from a daemon that is killed. So the daemon sends none.
  if (handle) process.emit('internalMessage', { cmd: 'NODE_HANDLE_ACK' });
}

module.exports = { send };
