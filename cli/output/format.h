/* Figures as people read them. Each result is a value, to be used in place: format_size(n).text */
#pragma once

#include <stdint.h>

struct figure {
    char text[32];
};

struct figure format_int(int64_t value);
/* 512B, 1.5K, 48.2M, 120M, 1.2G */
struct figure format_size(int64_t bytes);
/* 250ms, 45s, 12m, 5h, 3d */
struct figure format_duration(int64_t ms);
/* 0%, 2.5%, 140% */
struct figure format_percent(double percent);
/* 2024-03-01 14:05:09, in local time */
struct figure format_moment(int64_t epoch_ms);
