# shellcheck disable=SC2016 # The variables in package scripts are for the app.
bats_load_library pm.bash
bats_load_library frameworks.bash

@test "Next.js through npm start serves, reloads without loss, and outlasts a missing build" {
    export NEXT_TELEMETRY_DISABLED=1
    mkdir -p releases/{good/pages/api,unbuilt}
    ln -s releases/good current
    cd current
    echo 'export default (request, response) => response.send(process.pid)' >pages/api/pid.js
    package_scripts '{"start": "next start -p ${PORT:-3000}"}'
    cp -r package.json pages ../unbuilt
    next build --webpack
    URL+=api/pid
    MIN_UPTIME=1000 start_web npm -- start
    assert_all_serve
    assert_reloads_without_loss
    ln -sfn releases/unbuilt "$SCRATCH/current"
    assert_release_refused "production build"
}

@test "pnpm start sees through pnpm's own shim" {
    rm node_modules
    mkdir tool
    echo '{"name": "tool", "version": "1.0.0", "bin": "cli.js"}' >tool/package.json
    echo '#!/usr/bin/env node' | cat - "$FIXTURES/pid_server.js" >tool/cli.js
    package_scripts '{"start": "tool"}'
    pnpm add --offline file:tool
    start_web pnpm -- start
    assert_all_serve
    assert_reloads_without_loss
}

@test "tsx as the interpreter reloads without loss, also when it is not the app's own package" {
    rm node_modules
    use_app server.ts
    start_web app.ts --interpreter tsx
    assert_deploys app.ts "throw new Error('broken ' + 'release')"
}

@test "Bun.serve runs under Bun on every instance, and outlasts a broken release" {
    use_app bun.js
    start_web app.js --interpreter bun
    assert_all_serve
    echo "throw new Error('broken ' + 'release')" >app.js
    assert_release_refused "broken release"
}

@test "node:http runs under Bun through a package script" {
    cp "$FIXTURES/pid_server.js" app.js
    package_scripts '{"start": "bun app.js"}'
    start_web "bun run start"
    assert_all_serve
    assert_equal "$(readlink "/proc/$(web_pids | head -1)/exe")" "$(realpath "$(command -v bun)")"
}

@test "Bun through the relay reloads without loss" {
    use_app bun.js
    start_web app.js --interpreter bun --listen "$PORT"
    assert_node_deploys
}
