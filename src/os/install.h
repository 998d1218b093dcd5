/* Where pm's other programs are. They are found from the running one, so an install can move. */
#pragma once

/* Both return an allocated path, and work in the programs of bindir: pm and pmd. */
char *install_program(const char *name);
char *install_helper(const char *name);
