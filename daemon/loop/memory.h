#pragma once

void memory_init(void);
/* Gives freed memory back to the system, once things have been quiet for a moment. */
void memory_trim_soon(void);
