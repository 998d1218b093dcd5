#pragma once

/* For a daemon that has read the journal: catches up with what ended, and sets the apps going. */
void adopt_processes(void);
