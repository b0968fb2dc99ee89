/* How many threads may start under Linux's `ulimit -u` and its control groups' pids.max. */
#pragma once

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "layout.h"

enum { LEAST_HEADROOM = 64 };

/* Half of a limit is the program's alone, however many of its processes use fastact. */
static long spare(long limit, long used) {
    return limit - fa_max(limit / 2, LEAST_HEADROOM) - used;
}

/* A "task" folder has a link for each thread, and two more. */
static long threads_of_user(long otherwise) {
    DIR *proc = opendir("/proc");
    if (!proc) return otherwise;
    long count = 0;
    uid_t user = getuid();
    for (struct dirent *entry; (entry = readdir(proc));) {
        char path[32];
        struct stat task;
        if (!isdigit((unsigned char)entry->d_name[0])) continue;
        snprintf(path, sizeof path, "%.20s/task", entry->d_name);
        if (fstatat(dirfd(proc), path, &task, 0) == 0 && task.st_uid == user)
            count += task.st_nlink - 2;
    }
    closedir(proc);
    return count > 0 ? count : otherwise;
}

/* -1 if the file has no number, as where the limit is "max". */
static long number_in(const char *folder, int length, const char *name) {
    static char path[PATH_MAX]; /* the caller's stack may be small */
    char text[24] = "";
    snprintf(path, sizeof path, "%.*s/%s", length, folder, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return -1;
    bool found = read(file, text, sizeof text - 1) > 0 && isdigit((unsigned char)text[0]);
    close(file);
    return found ? atol(text) : -1;
}

/* The machine's own root is, and so is whoever may raise limits; a container's root is not. */
static bool is_exempt_from_ulimit(void) {
    enum { VERSION_3 = 0x20080522, SYS_ADMIN = 21, SYS_RESOURCE = 24 };
    const ino_t FIRST_USER_NAMESPACE = 0xeffffffd;
    struct stat users;
    uint32_t header[2] = {VERSION_3}, capabilities[6] = {0}; /* the effective ones come first */
    if (stat("/proc/self/ns/user", &users) == 0 && users.st_ino != FIRST_USER_NAMESPACE)
        return false;
    syscall(SYS_capget, header, capabilities);
    return getuid() == 0 || capabilities[0] & (1u << SYS_ADMIN | 1u << SYS_RESOURCE);
}

/* How many of `more` threads may start. Below 0, so many should end. `groups` has the folder of
 * each control group that may limit them, with a newline after it. */
static long room_for(long more, const char *groups) {
    struct rlimit user;
    struct sysinfo machine;
    if (getrlimit(RLIMIT_NPROC, &user) == 0 && user.rlim_cur < INT_MAX) {
        /* The whole machine's count is cheap, and nearly always low enough. */
        long used = sysinfo(&machine) == 0 ? machine.procs : (long)user.rlim_cur;
        if (spare(user.rlim_cur, used) < more && !is_exempt_from_ulimit())
            more = fa_min(more, spare(user.rlim_cur, threads_of_user(used)));
    }
    for (const char *folder = groups, *end; (end = strchr(folder, '\n')); folder = end + 1) {
        long limit = number_in(folder, end - folder, "pids.max");
        if (limit >= 0)
            more = fa_min(more, spare(limit, number_in(folder, end - folder, "pids.current")));
    }
    return more;
}
