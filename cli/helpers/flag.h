#pragma once

/* A flag as pm passes it on, --NAME or --NAME=VALUE: its value, "" for none, NULL if absent. */
const char *helper_flag(int argc, char **argv, const char *name);
