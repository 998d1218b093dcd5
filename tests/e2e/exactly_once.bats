#!/usr/bin/env bats
bats_load_library pm.bash
bats_load_library exactly_once.bash

@test "a cluster serves each request once, through blocks, reloads, scaling and daemon kills" {
    exactly_once cluster 3000
}

@test "the relay serves each request once, through blocks, reloads, scaling and daemon kills" {
    exactly_once relay 3000
}
