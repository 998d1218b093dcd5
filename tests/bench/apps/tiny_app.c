/*
 * The benchmark's app. It appends its pid and the monotonic time to $BENCH_STARTS, and sleeps.
 * With $BENCH_DEPTH it first becomes a chain of that many processes.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t record[] = {getpid(), now.tv_sec * 1000000000LL + now.tv_nsec};

    const char *path = getenv("BENCH_STARTS");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd < 0 || write(fd, record, sizeof record) != sizeof record)
        return 1;
    close(fd);

    const char *depth = getenv("BENCH_DEPTH");
    long left = depth ? strtol(depth, NULL, 10) : 1;
    while (left > 1 && fork() == 0)
        left--;
    pause();
    return 0;
}
