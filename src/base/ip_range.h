/* An IP address, or a range of them such as 10.0.0.0/8 or fd00::/8. */
#pragma once

#include <stdbool.h>

bool ip_range_is_valid(const char *range);
bool ip_range_contains(const char *range, const char *address);
