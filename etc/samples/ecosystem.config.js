// The keys are in pm.ini(5). Start it with: pm start ecosystem.config.js --env production
module.exports = {
    apps: [
        {
            name: 'web',
            script: 'server.js',
            cwd: __dirname,
            instances: 'max', // one for each CPU, all on one port
            health_check: '/', // gates reloads, and replaces an instance that fails it
            max_memory_restart: '300M',
            env: { PORT: 3000 },
            env_production: { NODE_ENV: 'production' },
        },
        {
            name: 'disk-report',
            script: 'df -h',
            schedule: '0 3 * * *', // runs only at these times
        },
    ],
};
