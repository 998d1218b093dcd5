// Answers with its pid and thread, and /sum with the sum of 1 to 10^9.
const name = `${process.pid}.${require('node:worker_threads').threadId}`;
const app = require('express')();

app.get('/', (request, response) => response.send(name));
app.get('/sum', (request, response) => {
    let sum = 0;
    for (let i = 1; i <= 1e9; i++) sum += i;
    response.send(String(sum));
});
app.listen(Number(process.env.PORT), '127.0.0.1');
