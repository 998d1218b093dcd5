/* What changes when pm is run through a link named pm2 or pm2-runtime. */
#pragma once

#include "src/base/json.h"

/* Call first: it may choose the home. */
void pm2_names_adopt(const char *program);
/* The command that the program's name stands for, or NULL. */
const char *pm2_names_command(void);
/* A PM2_ variable, or NULL if it is empty or pm runs under its own name. */
const char *pm2_names_variable(const char *name);
/* Gives an app what PM2's variables ask for, where it has no setting of its own. */
void pm2_names_add_defaults(json_t *app);
