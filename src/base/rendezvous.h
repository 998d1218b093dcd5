/*
 * Rendezvous hashing: a client goes to the instance with the highest weight for it. So when an
 * instance leaves, only its own clients move.
 */
#pragma once

#include <stdint.h>

uint64_t rendezvous_weight(uint64_t client_hash, int64_t instance_index);
