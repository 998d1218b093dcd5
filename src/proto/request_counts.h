/* What the relay counts of one instance's HTTP requests, and reports to the daemon. */
#pragma once

#include <stdint.h>

struct request_counts {
    int64_t requests;
    int64_t client_errors; /* 4xx */
    int64_t server_errors; /* 5xx, or no answer at all */
    int64_t time;          /* until the heads of the responses, in ms, summed */
};
