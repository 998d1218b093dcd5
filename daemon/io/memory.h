#pragma once

/* Gives freed memory back to the system, once things have been quiet for a moment. */
void memory_trim_soon(void);
