/* Finds the word that a mistyped one was meant to be: offer each candidate, then read `best`. */
#pragma once

#include <stddef.h>

/* Start with {.typed = word}. */
struct nearest {
    const char *typed;
    const char *best; /* NULL while nothing is close */
    size_t distance;
};

/* `candidate` is borrowed. Of equally close ones the first wins. */
void nearest_offer(struct nearest *search, const char *candidate);
