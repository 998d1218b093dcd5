/*
 * Included in every file of a ThreadSanitizer build.
 *
 * The daemon's children share its memory until they execute their program, and so they share the
 * sanitizer's records too. These calls go to glibc's aliases, which it does not intercept.
 */

/* It would take the child for a fork, and release its own locks twice. */
#pragma redefine_extname clone __clone
/* It would forget the daemon's handlers when the child resets its own. */
#pragma redefine_extname signal bsd_signal
/* It would take the child's descriptors for the daemon's. */
#pragma redefine_extname dup2 __dup2
