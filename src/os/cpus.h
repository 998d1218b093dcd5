#pragma once

/* How many CPUs this process can keep busy, given its affinity and its cgroup's quota. */
int cpus_usable(void);
/*
 * The tightest quota, in whole CPUs rounded up, or INT_MAX. `membership` is the text of
 * /proc/PID/cgroup, and `mount` is where cgroups are mounted.
 */
int cpus_in_quota(const char *membership, const char *mount);
