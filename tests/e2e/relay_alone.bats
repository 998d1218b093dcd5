bats_load_library pm.bash

@test "the relay passes bytes, half-closes, resets and the PROXY line" {
    python3 "$FIXTURES/relay_cases.py" Bytes
}

@test "the relay chooses a backend that answers, or waits for one" {
    python3 "$FIXTURES/relay_cases.py" Choice
}

@test "the relay balances, retries and pins single requests" {
    python3 "$FIXTURES/relay_cases.py" Requests
}

@test "a remote client does not pass for a local one" {
    unshare -rn true || skip "no network namespaces"
    # shellcheck disable=SC2016
    unshare -rn sh -ec 'PATH=$PATH:/usr/sbin; ip link set lo up; ip address add 192.0.2.1/24 dev lo
        python3 "$FIXTURES/relay_cases.py" Strangers'
}

@test "the relay moves HTTP off a draining backend, and leaves other protocols" {
    python3 "$FIXTURES/relay_cases.py" Draining
}

@test "the relay survives bad control lines, and ends on a signal" {
    python3 "$FIXTURES/relay_cases.py" Control
}
