// Answers with its pid and thread. Before that, /block spins for 500 ms, /sum adds up 1 to 10^9,
// /freeze/MS blocks the loop without using a core, and /wait/MS waits on a timer.
const name = `${process.pid}.${require('node:worker_threads').threadId}`;

require('node:http')
    .createServer({ keepAliveTimeout: 60000 }, (request, response) => {
        if (request.url === '/') return response.end(name);
        const [, action, ms] = request.url.split('/');
        if (action === 'wait') return setTimeout(() => response.end(name), Number(ms));
        if (action === 'freeze') {
            Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(ms));
        } else if (action === 'block') {
            for (const end = Date.now() + 500; Date.now() < end; );
        } else if (action === 'sum') {
            let sum = 0;
            for (let i = 1; i <= 1e9; i++) sum += i;
            response.setHeader('x-sum', sum);
        }
        response.end(name);
    })
    .listen({ port: Number(process.env.PORT), host: '127.0.0.1', backlog: 4096 });
