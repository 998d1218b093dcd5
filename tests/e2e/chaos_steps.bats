#!/usr/bin/env bats
# A kill as the process enters its first system call, then its second, and so on.
bats_load_library pm.bash
bats_load_library chaos.bash

at_each_step() {
    bystander_start
    # A sanitizer makes many calls of its own, and each step slow.
    chaos "$1" "$(sanitized && echo 7 || echo 1)"
    jq -e '.kills > 2' <<<"$output"
    bystander_check
}

@test "the daemon is killed at each step of a spawn" {
    at_each_step spawn
}

@test "the old daemon is killed at each step of an update" {
    at_each_step update-old
}

@test "the new daemon is killed at each step of an update" {
    at_each_step update-new
}

@test "the keeper is killed at each step of an update" {
    at_each_step update-keeper
}
