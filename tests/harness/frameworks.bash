# shellcheck shell=bash
# For tests of real servers, as the app "web". Load it after pm.bash.

setup() {
    pm_setup
    use_node_modules
    PATH=$PATH:$NODE_MODULES/.bin
    PORT=$(free_port)
    URL=http://127.0.0.1:$PORT/
    export PORT
}

# use_app FIXTURE [NAME]: a copy, so that the test can break it.
use_app() {
    cp "$FIXTURES/frameworks/$1" "${2:-app.${1##*.}}"
}

# package_scripts JSON
package_scripts() {
    echo "{\"name\":\"shop\",\"version\":\"1.2.3\",\"scripts\":$1}" >package.json
}

# start_web SCRIPT [FLAGS] [-- ARGS]: two instances.
start_web() {
    pm start "$1" --name web -i 2 --min-uptime "${MIN_UPTIME:-300}" "${@:2}"
}

web_pids() {
    instance_field web pid | sort
}

answered_by_every_instance() {
    [[ $(load_run "$URL" --new-connections --requests 40 | jq -r '.pids | keys[]' | sort) == \
        "$(web_pids)" ]]
}

assert_all_serve() {
    assert_equal "$(web_pids | wc -l)" 2
    wait_until answered_by_every_instance
}

start_mixed_load() {
    load_start "$URL"
    load_start "$URL" --new-connections --clients 2 --pause 10
}

assert_reloads_without_loss() {
    local before
    before=$(web_pids)
    start_mixed_load
    pm reload web
    load_stop
    assert_equal "$(comm -12 <(echo "$before") <(web_pids))" ""
    assert_all_serve
}

# assert_release_refused TEXT: the release on disk is broken, and says TEXT as it dies.
assert_release_refused() {
    local before said status=0
    before=$(web_pids)
    start_mixed_load
    said=$(pm reload web 2>&1) || status=$?
    load_stop
    assert_equal "$status" 1
    assert_contains "$said" "$1"
    assert_equal "$(web_pids)" "$before"
}

# assert_deploys FILE BROKEN_CODE: all three, where the code fails with "broken release".
assert_deploys() {
    assert_all_serve
    assert_reloads_without_loss
    echo "$2" >"$1"
    assert_release_refused "broken release"
}

assert_node_deploys() {
    assert_deploys app.js "throw new Error('broken ' + 'release')"
}

assert_python_deploys() {
    assert_deploys app.py "raise ImportError('broken ' + 'release')"
}

# variable_of PID NAME
variable_of() {
    tr '\0' '\n' <"/proc/$1/environ" | sed -n "s/^$2=//p"
}
