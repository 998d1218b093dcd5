bats_load_library pm.bash

@test "the relay passes bytes, half-closes, resets and the PROXY line" {
    python3 "$FIXTURES/relay_cases.py" Bytes
}

@test "the relay chooses a backend that answers, or waits for one" {
    python3 "$FIXTURES/relay_cases.py" Choice
}

@test "the relay moves HTTP off a draining backend, and leaves other protocols" {
    python3 "$FIXTURES/relay_cases.py" Draining
}

@test "the relay survives bad control lines, and ends on a signal" {
    python3 "$FIXTURES/relay_cases.py" Control
}
