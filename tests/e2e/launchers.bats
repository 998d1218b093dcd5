# shellcheck disable=SC2016 # The variables in package scripts are for the app.
bats_load_library pm.bash
bats_load_library frameworks.bash

@test "npm start: the steps before the server run once for a start, and once for a reload" {
    use_app express.js
    echo "console.log('migrate', process.env.MODE ?? '-')" >migrate.js
    package_scripts '{"prestart": "echo $npm_lifecycle_event >>steps",
        "start": "node migrate.js >>steps && cross-env MODE=live node app.js"}'
    start_web npm -- start
    assert_all_serve
    assert_equal "$(paste -sd, steps)" "prestart,migrate -"
    pid=$(web_pids | head -1)
    assert_equal "$(variable_of "$pid" MODE) $(variable_of "$pid" npm_package_version)" "live 1.2.3"

    kill -KILL "$pid"
    wait_until not alive "$pid"
    wait_until field_is web status online
    assert_reloads_without_loss
    assert_equal "$(paste -sd, steps)" "prestart,migrate -,prestart,migrate -"

    echo "throw new Error('broken ' + 'migration')" >migrate.js
    assert_release_refused "broken migration"
}

@test "a step that fails, fails the start" {
    use_app express.js
    run -1 start_web "ls no-such-file && node app.js"
    assert_contains "$output" "No such file"
    not port_open "$PORT"
}

@test "the server may be in another folder, and be made by an earlier step" {
    mkdir api
    use_app express.js api/source.js
    start_web "cd api && cp source.js built.js && node built.js"
    assert_all_serve
    assert_equal "$(readlink "/proc/$(web_pids | head -1)/cwd")" "$SCRATCH/api"
}

@test "yarn start with tsx runs TypeScript on every instance" {
    use_app server.ts
    package_scripts '{"start": "yarn run serve", "serve": "tsx app.ts"}'
    start_web yarn -- start
    assert_all_serve
}

@test "a script that pm cannot see through is refused for two instances, and runs as one" {
    use_app express.js
    package_scripts '{"start": "node app.js | cat"}'
    run -1 start_web npm -- start
    assert_contains "$output" "is a pipeline"
    assert_contains "$output" "--listen"
    pm start npm --name alone -i 1 -- start
    wait_until curl -fs "$URL"
    run -1 pm scale alone 2
    assert_contains "$output" "is a pipeline"
    assert_equal "$(instance_field alone status)" online
}

@test "a command string leaves no shell behind" {
    pm start 'cd / && MODE=live sleep 60$NODE_APP_INSTANCE' --name nap --no-wait
    pid=$(instance_field nap pid)
    wait_until grep -qx sleep "/proc/$pid/comm"
    assert_equal "$(tr '\0' ' ' <"/proc/$pid/cmdline")" "sleep 600 "
    assert_equal "$(variable_of "$pid" MODE)" live
}
