/* Preloaded into the product's Python processes: a wall clock that the soak can set, and counts of the
 * writes that found the disk full and of the waits for the database, which show that a fault has hit.
 *
 * libfaketime moves the times of old files along with the clock, which hides the faults that we look for.
 * Here a state file keeps the time that the clock showed when it was written. The monotonic clock is left
 * alone, as it is by a laptop's sleep.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile struct {
    int64_t count, failed_writes, database_waits;
    struct { int64_t real_ns, offset, readings; } jumps[];
} *table;

__attribute__((constructor)) static void load(void) {
    int file = open(TABLE, O_RDWR);
    table = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static int64_t shift(struct timespec *time) {
    int64_t at = table->count - 1;
    while (at && table->jumps[at].real_ns > time->tv_sec * 1000000000LL + time->tv_nsec) at--;
    time->tv_sec += table->jumps[at].offset;
    return at;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*real)(clockid_t, struct timespec *);
    if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
    int failed = real(clock, time);
    if (!failed && table && clock == CLOCK_REALTIME) table->jumps[shift(time)].readings++;
    return failed;
}

int stat64(const char *path, struct stat64 *status) {
    int failed = fstatat64(AT_FDCWD, path, status, 0);
    if (!failed && table && strstr(path, "/.openclaw/")) shift(&status->st_mtim);
    return failed;
}

static ssize_t counted(ssize_t written) {
    if (written < 0 && errno == ENOSPC && table) table->failed_writes++;
    return written;
}

ssize_t write(int file, const void *data, size_t size) {
    return counted(syscall(SYS_write, file, data, size));
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t at) {
    return counted(syscall(SYS_pwrite64, file, data, size, at));
}

/* SQLite sleeps with one of these while another process has the lock. Python uses neither. */
int nanosleep(const struct timespec *time, struct timespec *left) {
    if (table) table->database_waits++;
    return syscall(SYS_nanosleep, time, left);
}

int usleep(useconds_t time) {
    return nanosleep(&(struct timespec){time / 1000000, time % 1000000 * 1000}, 0);
}
