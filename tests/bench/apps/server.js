// Answers with its pid. /block first spins for 500 ms, and /sum first adds up 1 to 10^9.
require('node:http')
    .createServer((request, response) => {
        if (request.url === '/block') {
            for (const end = Date.now() + 500; Date.now() < end; );
        } else if (request.url === '/sum') {
            let sum = 0;
            for (let i = 1; i <= 1e9; i++) sum += i;
            response.setHeader('x-sum', sum);
        }
        response.end(String(process.pid));
    })
    .listen(process.env.PORT, '127.0.0.1');
