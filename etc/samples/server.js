// An ordinary Node server. Run it on all cores with: pm start server.js -i max
const http = require('node:http');

http.createServer((request, response) => {
    response.end(`Hello from instance ${process.env.NODE_APP_INSTANCE}, pid ${process.pid}\n`);
}).listen(process.env.PORT ?? 3000, '127.0.0.1');
