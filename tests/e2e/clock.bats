#!/usr/bin/env bats
# The wall clock jumps, for the daemon alone.
bats_load_library pm.bash

@test "a jump of hours changes no uptime and no wait, and runs a schedule once" {
    sanitized && skip "libfaketime cannot be preloaded ahead of a sanitizer"
    library=$(compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1') || skip "needs faketime"
    jump() { echo "$1" >clock.new && mv clock.new clock; }
    jump +0
    LD_PRELOAD=$library FAKETIME_TIMESTAMP_FILE=$SCRATCH/clock FAKETIME_NO_CACHE=1 \
        FAKETIME_DONT_FAKE_MONOTONIC=1 pmd --detach
    pm start 'sleep 1000' --name steady --min-uptime 50
    run -1 pm start false --name waiting --restart-delay 1h
    pm start 'echo run >>runs' --name job --schedule "$(date -d '-5 minutes' +%-M) * * * *"

    jump +9h
    wait_until -t 30 test -s runs
    jump -9h
    field_is steady 'uptime < 120000' true
    field_is waiting 'next_try > 3000000 and .next_try <= 3600000' true
    field_is waiting restarts 0
    # The next run is within the hour by the new time, not 18 hours away.
    wait_until -t 30 field_is job 'next_try | numbers <= 3600000' true
    assert_equal "$(wc -l <runs)" 1
    pm restart steady
}
