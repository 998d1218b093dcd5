#!/usr/bin/env bats
# make slow-exactly_once [PM_TEST_REQUESTS=1000000] [PM_TEST_SEED=1]
bats_load_library pm.bash
bats_load_library exactly_once.bash

@test "a cluster serves each of a million requests once" {
    exactly_once cluster "${PM_TEST_REQUESTS:-1000000}"
}

@test "the relay serves each of a million requests once" {
    exactly_once relay "${PM_TEST_REQUESTS:-1000000}"
}
