#!/usr/bin/env bats

bats_load_library pm.bash

setup() {
    pm_setup
    SERVE=$PM_PREFIX/libexec/pm/pm-serve
    port=$(free_port)
    mkdir -p site/docs site/.git site/.well-known
    echo home >site/index.html
    echo docs >site/docs/index.html
    printf 0123456789 >site/digits.txt
    echo secret | tee secret site/.env site/.git/config >/dev/null
}

# serve [VARIABLE=VALUE...]: runs the server by itself, and leaves its pid in $server.
serve() {
    background env PM2_SERVE_PATH=site PM2_SERVE_PORT="$port" "$@" "$SERVE" >/dev/null
    server=$!
    wait_until port_open "$port"
}

# get TARGET [CURL OPTIONS]: sends the target exactly as written.
get() {
    curl -sS --request-target "$1" "${@:2}" "http://127.0.0.1:$port"
}

status_of() {
    get "$@" -o /dev/null -w '%{http_code}'
}

# header_of NAME TARGET [CURL OPTIONS]
header_of() {
    get "${@:2}" -o /dev/null -D - | sed -n "s/^$1: \(.*\)\r/\1/p"
}

@test "files, indexes and types" {
    echo odd >'site/a b+é?.svg'
    serve
    assert_equal "$(get /)" home
    assert_equal "$(get '/docs/?x=1')" docs
    assert_equal "$(header_of Location '//docs?x=1')" './docs/?x=1'
    assert_equal "$(get '/a%20b+%C3%A9%3F.svg')" odd
    assert_equal "$(get "http://127.0.0.1:$port/digits.txt")" 0123456789
    assert_equal "$(header_of Content-Type /)" 'text/html; charset=utf-8'
    assert_equal "$(header_of Content-Length /digits.txt --head | head -1)" 10
    assert_equal "$(status_of /missing)" 404
    assert_equal "$(status_of / -X DELETE)" 405
    assert_equal "$(load_run "http://127.0.0.1:$port/" --clients 1 --requests 5 | jq .connections)" 1
}

@test "ranges and conditional requests" {
    truncate -s 5G site/big
    printf end >>site/big
    serve
    assert_equal "$(get /digits.txt -r 2-4)" 234
    assert_equal "$(header_of Content-Range /digits.txt -r -3)" 'bytes 7-9/10'
    assert_equal "$(status_of /digits.txt -r 10-)" 416
    assert_equal "$(get /big -r 5368709120-)" end
    tag=$(header_of ETag /digits.txt)
    assert_equal "$(status_of /digits.txt -H "If-None-Match: $tag")" 304
    printf 9876543210 >new && touch -r site/digits.txt new && mv new site/digits.txt
    assert_equal "$(get /digits.txt -H "If-None-Match: $tag")" 9876543210
}

@test "nothing outside the folder and no dot-files" {
    mkdir site-private
    echo secret >site-private/key
    ln -s ../secret site/out
    ln -s "$SCRATCH" site/above
    ln -s ../site-private site/beside
    ln -s .env site/hidden
    ln -s "$SCRATCH/site/digits.txt" site/inside
    mkfifo site/fifo
    echo token >site/.well-known/token
    serve PM2_SERVE_SPA=true
    for target in /../secret /%2e%2e/secret /docs/..%2f..%2fsecret /out /above/secret /beside/key \
        /.env /%2Eenv /.git/config /.well-known/../.env /hidden /fifo; do
        assert_equal "$target $(status_of "$target")" "$target 403"
    done
    assert_equal "$(status_of /digits.txt%00.png)" 400
    assert_equal "$(get "/$SCRATCH/secret")" home
    assert_equal "$(get /inside)" 0123456789
    assert_equal "$(get /.well-known/token)" token
}

@test "a single-page app with its own homepage survives a rebuild" {
    echo app >site/app.html
    serve PM2_SERVE_SPA=true PM2_SERVE_HOMEPAGE=/app.html
    assert_equal "$(get /) $(get /users/7) $(get /digits.txt/x)" 'app app app'
    assert_equal "$(get /digits.txt)" 0123456789
    rm -r site
    assert_equal "$(status_of /)" 404
    mkdir site && echo new >site/app.html
    assert_equal "$(get /users/7)" new
}

@test "a listing keeps names as text and hides dot-files" {
    rm site/index.html
    touch 'site/<b>"x'
    serve PM2_SERVE_FTP=true
    run -0 get /
    assert_contains "$output" '<a href="%3Cb%3E%22x">&#60;b&#62;&#34;x</a>'
    assert_contains "$output" '<a href="docs/">'
    [[ $output != *.env* ]]
}

@test "basic authentication" {
    serve PM2_SERVE_BASIC_AUTH=true PM2_SERVE_BASIC_AUTH_USERNAME=ann PM2_SERVE_BASIC_AUTH_PASSWORD=a:b
    assert_equal "$(status_of /missing)" 401
    for login in ann: ann:a ann:a:bc bob:a:b; do
        assert_equal "$(status_of / -u "$login")" 401
    done
    assert_equal "$(get / -u ann:a:b)" home
}

@test "wrong settings stop it with their cause" {
    export PM2_SERVE_PORT=$port
    run -1 env PM2_SERVE_PATH=nowhere "$SERVE"
    assert_contains "$output" 'nowhere: No such file'
    run -1 env PM2_SERVE_BASIC_AUTH=true "$SERVE"
    assert_contains "$output" PM2_SERVE_BASIC_AUTH_PASSWORD
    run -1 env PM2_SERVE_PORT=web "$SERVE"
    assert_contains "$output" '"web" is not a port'
    serve
    run -1 env PM2_SERVE_PATH=site/docs timeout 10 "$SERVE"
    assert_contains "$output" 'already in use'
}

@test "a stop waits for a download under way" {
    truncate -s 64M site/big
    serve
    exec {download}<>"/dev/tcp/127.0.0.1/$port"
    printf 'GET /big HTTP/1.0\r\n\r\n' >&"$download"
    while read -r line && [[ $line != $'\r' ]]; do :; done <&"$download"
    kill -INT "$server"
    wait_until not port_open "$port"
    alive "$server"
    assert_equal "$(wc -c <&"$download")" $((64 << 20))
    wait "$server"
}

@test "pm serve, with instances that share the port" {
    pm serve site "$port" --name site --spa -i 2
    assert_equal "$(get /some/route)" home
    field_is site status online
    pm stop 0
    assert_equal "$(get /)" home
    pm start 0
    pm stop 1
    assert_equal "$(get /)" home
}

@test "script: serve takes a socket from pm, and then reloads without loss" {
    echo "{\"name\": \"site\", \"script\": \"serve\", \"listen\": $port, \"socket_activation\": true,
           \"min_uptime\": 200, \"env\": {\"PM2_SERVE_PATH\": \"site\"}}" >apps.json
    pm start apps.json
    load_start "http://127.0.0.1:$port/"
    load_start "http://127.0.0.1:$port/" --new-connections
    pm reload site
    load_stop
}
