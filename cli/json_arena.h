#pragma once

/*
 * From now on JSON values are allocated in a row and never freed. For a command that reads one
 * large reply and ends, where malloc() and free() would be a quarter of the work.
 */
void json_arena_begin(void);
