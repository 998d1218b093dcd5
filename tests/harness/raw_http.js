// An HTTP/1.1 connection whose user writes the bytes, and so decides where they pause.
'use strict';

const net = require('node:net');

// The first response in the text, and its size; nothing if it is not all there.
function parse(text) {
    const headEnd = text.indexOf('\r\n\r\n');
    if (headEnd < 0) return;
    const head = text.slice(0, headEnd);
    const last = /^connection: *close/im.test(head);
    let size = headEnd + 4;
    if (!/^transfer-encoding: *chunked/im.test(head)) {
        size += Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
        return size <= text.length && { head, last, size, body: text.slice(headEnd + 4, size) };
    }
    for (let body = ''; ; ) {
        const start = text.indexOf('\r\n', size) + 2;
        const length = parseInt(text.slice(size, start), 16);
        size = start + length + 2;
        if (!(size <= text.length)) return;
        if (length === 0) return { head, last, size, body };
        body += text.slice(start, start + length);
    }
}

class Connection {
    unread = '';
    ending = null; // Why nothing more will come.
    #wake = () => {};

    constructor(port) {
        this.socket = net.connect({ port, host: '127.0.0.1', noDelay: true }).setEncoding('latin1');
        const end = (why) => {
            this.ending ??= why;
            this.#wake();
        };
        this.socket.on('end', () => end('closed')).on('error', (error) => end(error.code));
        this.socket.setTimeout(30000, () => end('silent for 30 s'));
        this.socket.on('data', (text) => {
            this.unread += text;
            this.#wake();
        });
    }

    write(text) {
        this.socket.write(text, 'latin1');
    }

    // Gives { head, body, last }, or null if the connection ends first.
    async response() {
        for (;;) {
            const response = parse(this.unread);
            if (response) {
                this.unread = this.unread.slice(response.size);
                return response;
            }
            if (this.ending) return null;
            await new Promise((resolve) => (this.#wake = resolve));
        }
    }

    close() {
        this.socket.destroy();
    }
}

module.exports = { Connection };
