# 1 GB of numbered lines through rotation, with the daemon killed all along.

bats_load_library pm.bash
bats_load_library logs.bash

@test "plain" {
    survives_kills 10000000 170 200 --log-max-size 10M
}

@test "stamped and compressed" {
    survives_kills 10000000 170 200 --log-max-size 10M --time --log-compress
}
