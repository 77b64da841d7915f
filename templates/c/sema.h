/*
 * Counting semaphores that processes share, on whichever kind the build chose.
 * Compile sema_impl.c into your program.
 *
 * Semaphores come in sets. A set is named by the path of a file, which must be
 * on a local file system. One process creates it. Children of fork use the same
 * handle, and other programs open the path.
 *
 *     semaconf_set *set;
 *
 *     if (semaconf_create(&set, "jobs.sem", 1, 0, 0) != 0)
 *         fprintf(stderr, "jobs.sem: %s\n", semaconf_error());
 *     ...
 *     semaconf_wait(set, 0);    in one process
 *     semaconf_post(set, 0);    in another
 *     ...
 *     semaconf_close(set);
 *     semaconf_remove("jobs.sem");
 *
 * Each call that returns an int returns 0, or -1 with errno set. Any thread may
 * use a handle. An index that is not in the set gives EINVAL. A count has no
 * owner, so one that is taken by a process that dies is not given back.
 */
#ifndef SEMACONF_SEMA_H
#define SEMACONF_SEMA_H

#ifdef __cplusplus
extern "C" {
#endif

/* The most semaphores in a set. The system's own limits may be lower. */
#define SEMACONF_MAX_LEN 1048576

/* The highest count that every system allows. Do not post beyond it. */
#define SEMACONF_MAX_VALUE 32767

typedef struct semaconf_set semaconf_set;

/*
 * Makes a set of len semaphores that each start at value, and opens it. Other
 * processes see all of it or none. The mode is as for chmod, and 0 means 0600,
 * which keeps other users out.
 *
 * If a set of yours is at path already and no process has it open, as after a
 * crash, it is replaced. If any process has it open, a child of fork included,
 * the error is EEXIST. Any other file at path gives EEXIST too, and is left alone.
 *
 * This call and semaconf_remove also use the name path + ".semaconf-new".
 */
int semaconf_create(semaconf_set **set, const char *path, int len, int value, int mode);

/*
 * Opens an existing set, or gives ENOENT. It follows no symbolic link at path.
 * Any other file gives EINVAL, as does the set of a program that was built with
 * another kind, C library or word size.
 */
int semaconf_open(semaconf_set **set, const char *path);

/* Takes one from the count of semaphore i, waiting until it can. A signal does not end the wait. */
int semaconf_wait(semaconf_set *set, int i);

/* Takes one from the count, or gives EAGAIN if that is zero. */
int semaconf_trywait(semaconf_set *set, int i);

/*
 * Like semaconf_wait, but gives ETIMEDOUT once the time has passed. With 0 it
 * tries once, and a negative time gives EINVAL. A signal does not restart the clock.
 *
 * macOS has no timed wait, and nor does System V on the BSDs. There this call
 * polls, so a process that is blocked in semaconf_wait gets each post first.
 */
int semaconf_timedwait(semaconf_set *set, int i, long milliseconds);

/* Adds one to the count, which lets one waiter go on. A signal handler may call it. */
int semaconf_post(semaconf_set *set, int i);

/* Sets the count to zero. */
int semaconf_reset(semaconf_set *set, int i);

/*
 * Frees this process's handle, which no thread may still be using. The set
 * stays, except on Windows, where it ends with its last handle.
 */
int semaconf_close(semaconf_set *set);

/*
 * Destroys the set at path. Only its owner or root may. Use this rather than rm,
 * which leaves the system's objects behind.
 *
 * Stop the set's users first. If any is left, its calls fail with EIDRM on
 * System V. With the other kinds, open handles go on working.
 */
int semaconf_remove(const char *path);

/*
 * Describes the failure that has just set errno in this thread, with its remedy
 * if there is one. The text lasts until the thread's next call.
 */
const char *semaconf_error(void);

/* What a program in another language needs to reach one semaphore. Only the kind's own fields are set. */
struct semaconf_identity {
	const char *kind; /* "unnamed", "named", "sysv" or "win32" */
	long offset;      /* unnamed: the place of its sem_t in the set's file */
	char name[40];    /* named, win32: the name for sem_open or OpenSemaphore */
	long key;         /* sysv: the key for semget */
	int number;       /* sysv: its number in the set of that key */
};

int semaconf_identify(semaconf_set *set, int i, struct semaconf_identity *identity);

/* Returns the number of semaphores in the set. */
int semaconf_len(const semaconf_set *set);

#ifdef __cplusplus
}
#endif

#endif
