#include "src/base/rendezvous.h"

/* SplitMix64. A change here moves every sticky client of a cluster at the next update. */
uint64_t rendezvous_weight(uint64_t client_hash, int64_t instance_index)
{
    uint64_t mixed = client_hash + 0x9e3779b97f4a7c15 * ((uint64_t)instance_index + 1);
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}
