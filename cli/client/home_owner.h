/* Whose home it is. Root in another user's home acts as that user, so it locks nobody out. */
#pragma once

#include "src/base/error.h"

#include <sys/types.h>

/* The owner of the home or, if there is none yet, of the folder that it would be made in. */
uid_t home_owner(void);
/* Gives up root for good if the home is another user's. */
bool act_as_home_owner(struct error *error);
