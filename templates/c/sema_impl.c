/*
 * This file implements sema.h. It has three parts: the set's file, the four
 * kinds of semaphore, and the calls, which are the same for every kind.
 *
 * A new file is written under a second name, as a draft, and is renamed once the
 * set is whole. Its header names the system's objects before they are made, so
 * the next creator can destroy whatever a killed one left. A lock on the draft
 * makes creators and removers take turns.
 *
 * Every user holds a shared lock on the file, which children of fork inherit.
 * So a creator that can lock an old set's file exclusively knows that it is unused.
 */

/* The build's feature macros are for its own sources, and could hide calls. */
#undef _ANSI_SOURCE
#undef _C99_SOURCE
#undef _C11_SOURCE
#undef _POSIX_SOURCE
#undef _POSIX_C_SOURCE
#undef _XOPEN_SOURCE
#undef _ALL_SOURCE
#define _ALL_SOURCE 1
#undef _BSD_SOURCE
#define _BSD_SOURCE 1
#undef _CRT_NONSTDC_NO_WARNINGS
#define _CRT_NONSTDC_NO_WARNINGS 1
#undef _CRT_SECURE_NO_WARNINGS
#define _CRT_SECURE_NO_WARNINGS 1
#undef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1
#undef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64
#undef _GNU_SOURCE
#define _GNU_SOURCE 1
#undef _NETBSD_SOURCE
#define _NETBSD_SOURCE 1
#undef __EXTENSIONS__
#define __EXTENSIONS__ 1

#include "sema.h"
#include "semaphores.h"

#if defined(USE_UNNAMED_POSIX_SEMAPHORES) + defined(USE_NAMED_POSIX_SEMAPHORES) + defined(USE_SYSV_SEMAPHORES) + defined(USE_WIN32_SEMAPHORES) != 1
#error "exactly one kind of semaphore must be chosen"
#elif (defined(_WIN32) && !defined(__CYGWIN__)) != defined(USE_WIN32_SEMAPHORES)
#error "this system does not have that kind of semaphore"
#endif

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <sys/stat.h>
#include <time.h>

#if defined(USE_WIN32_SEMAPHORES)
#include <io.h>
#include <windows.h>
#define KIND "win32"
typedef HANDLE object;
#else
#include <sys/file.h>
#include <unistd.h>
#if defined(USE_SYSV_SEMAPHORES)
#include <sys/ipc.h>
#include <sys/sem.h>
#define KIND "sysv"
typedef int object;
#else
#include <semaphore.h>
#include <sys/mman.h>
typedef sem_t *object;
#if defined(USE_NAMED_POSIX_SEMAPHORES)
#define KIND "named"
#else
#define KIND "unnamed"
#endif
#endif
#endif

/* C libraries differ in how they lay out a semaphore, and where they keep a named one. */
#if defined(USE_SYSV_SEMAPHORES) || defined(USE_WIN32_SEMAPHORES)
#define LIBRARY "any"
#elif defined(__GLIBC__)
#define LIBRARY "glibc"
#elif defined(__linux__) && !defined(__BIONIC__)
#define LIBRARY "musl"
#else
#define LIBRARY "libc"
#endif

#if defined(_MSC_VER)
#define PER_THREAD __declspec(thread)
#elif defined(__TINYC__)
#define PER_THREAD /* It has no such storage, so its threads share one text of the last failure. */
#else
#define PER_THREAD __thread
#endif

#define MAGIC "semaconf-c "
#define DRAFT_SUFFIX ".semaconf-new"

/* The header is one line of text, padded with zeros. Its last byte is not zero once removal has begun. */
#define HEADER_SIZE 128

/* With its stamp, a System V kernel set of this many fits Linux's SEMMSL. */
#define MAX_SPAN 31999

struct semaconf_set {
	object *objects; /* one for each semaphore; with System V, one for each kernel set */
	int len;
	int span;            /* System V: the semaphores in each kernel set */
	unsigned long token; /* random; the objects' names or keys come from it and the stamp */
	unsigned long stamp; /* random, from 1 to 32767 */
	int is_removed;
	int is_copy; /* the header was written to another file, which the objects belong to */
	int opened;  /* how many of the objects this process has made or opened */
	int fd;
	struct stat file;
};

/* Errors. */

static PER_THREAD struct {
	int error;
	const char *call;
	char text[320];
} failure;

/* fail records what went wrong and what to do, and returns -1. */
static int fail(int error, const char *call, const char *advice) {
	if (error == EMFILE && !advice)
		advice = "raise the limit on open files (ulimit -n)";
	failure.call = call;
	sprintf(failure.text, "%.40s: %.70s%s%.200s", call, strerror(error), advice ? "; " : "", advice ? advice : "");
	errno = failure.error = error;
	return -1;
}

static int failed(const char *call) { return fail(errno, call, NULL); }

/* refuse is fail for the calls that may be made in a signal handler, or must not allocate. */
static int refuse(int error) {
	errno = error;
	return -1;
}

const char *semaconf_error(void) {
	if (errno == failure.error && failure.call)
		return failure.text;
	return errno == ETIMEDOUT ? "the wait timed out" : strerror(errno); /* The system's own text speaks of a connection. */
}

/* The system's files and clock. */

enum lock { SHARED, EXCLUSIVE };

#if defined(USE_WIN32_SEMAPHORES)

static int from_windows(void) {
	switch (GetLastError()) {
	case ERROR_FILE_NOT_FOUND:
	case ERROR_PATH_NOT_FOUND:
		return refuse(ENOENT);
	case ERROR_ALREADY_EXISTS:
		return refuse(EEXIST);
	case ERROR_ACCESS_DENIED:
	case ERROR_SHARING_VIOLATION:
		return refuse(EACCES);
	case ERROR_LOCK_VIOLATION:
		return refuse(EAGAIN);
	case ERROR_TOO_MANY_POSTS:
		return refuse(EOVERFLOW);
	case ERROR_DISK_FULL:
	case ERROR_NO_SYSTEM_RESOURCES:
		return refuse(ENOSPC);
	case ERROR_CALL_NOT_IMPLEMENTED:
		return refuse(ENOSYS);
	}
	return refuse(EIO);
}

static int open_file(const char *path, int creates) {
	HANDLE file = CreateFileA(path, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
	                          creates ? OPEN_ALWAYS : OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT, NULL);
	int fd = file == INVALID_HANDLE_VALUE ? from_windows() : _open_osfhandle((intptr_t)file, _O_NOINHERIT);

	if (fd < 0 && file != INVALID_HANDLE_VALUE)
		CloseHandle(file);
	return fd;
}

/* The byte is beyond the header, as a lock here also keeps others from reading. A shared lock replaces an exclusive one, as with flock. */
static int try_lock(int fd, enum lock how) {
	HANDLE file = (HANDLE)_get_osfhandle(fd);
	OVERLAPPED at;

	memset(&at, 0, sizeof at);
	at.Offset = HEADER_SIZE;
	if (how == SHARED)
		UnlockFileEx(file, 0, 1, 0, &at);
	return LockFileEx(file, LOCKFILE_FAIL_IMMEDIATELY | (how == EXCLUSIVE ? LOCKFILE_EXCLUSIVE_LOCK : 0), 0, 1, 0, &at) ? 0 : from_windows();
}

static int is_at(const semaconf_set *set, const char *path) {
	BY_HANDLE_FILE_INFORMATION ours, there;
	int fd = open_file(path, 0);
	int same = fd >= 0 && GetFileInformationByHandle((HANDLE)_get_osfhandle(set->fd), &ours) &&
	           GetFileInformationByHandle((HANDLE)_get_osfhandle(fd), &there) && ours.nFileIndexLow == there.nFileIndexLow &&
	           ours.nFileIndexHigh == there.nFileIndexHigh;

	if (fd >= 0)
		close(fd);
	return same;
}

/* A deleted file keeps its name until its last handle is closed, so it is first moved aside. A kill just then leaves it there. */
static int delete_file(const char *path) {
	char *aside = (char *)malloc(strlen(path) + 32);
	LARGE_INTEGER now;
	BOOL moved, deleted;

	if (!aside)
		return refuse(ENOMEM);
	QueryPerformanceCounter(&now);
	sprintf(aside, "%s.%lx-%lx", path, (unsigned long)GetCurrentThreadId(), (unsigned long)now.LowPart);
	moved = MoveFileA(path, aside);
	deleted = DeleteFileA(aside);
	free(aside);
	return moved && deleted ? 0 : from_windows();
}

static int publish(int fd, const char *draft, const char *path, int mode) {
	(void)fd;
	(void)mode; /* The file takes its folder's access list. */
	return MoveFileA(draft, path) ? 0 : from_windows();
}

static double now_in_ms(void) {
	LARGE_INTEGER count, rate;

	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&rate);
	return (double)count.QuadPart * 1000 / (double)rate.QuadPart;
}

static void pause_briefly(void) { Sleep(1); }

#define geteuid() 0 /* Access lists decide what a user may do, and fstat gives every file this owner. */
#define getpid GetCurrentProcessId

#else

static int open_file(const char *path, int creates) {
	return open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (creates ? O_CREAT : 0), 0600);
}

/* try_lock gives EAGAIN if another's lock is in the way. */
static int try_lock(int fd, enum lock how) {
#if defined(LOCK_NB) && !defined(_AIX)
	return flock(fd, LOCK_NB | (how == SHARED ? LOCK_SH : LOCK_EX));
#else
	/* These locks belong to the process, so here a child of fork does not count as a user. */
	struct flock whole;

	memset(&whole, 0, sizeof whole);
	whole.l_type = how == SHARED ? F_RDLCK : F_WRLCK;
	return fcntl(fd, F_SETLK, &whole) == 0 ? 0 : refuse(errno == EACCES ? EAGAIN : errno);
#endif
}

static int is_at(const semaconf_set *set, const char *path) {
	struct stat there;

	return lstat(path, &there) == 0 && there.st_dev == set->file.st_dev && there.st_ino == set->file.st_ino;
}

static int delete_file(const char *path) { return unlink(path); }

/* Without the sync, a power cut could leave the name on disk but not the header. Some file systems have nothing to sync. */
static int publish(int fd, const char *draft, const char *path, int mode) {
	struct stat there;

	if (fchmod(fd, (mode_t)mode) != 0 || (fsync(fd) != 0 && errno != EINVAL))
		return -1;
	if (lstat(path, &there) == 0)
		return refuse(EEXIST);
	return errno == ENOENT ? rename(draft, path) : -1;
}

static double now_in_ms(void) {
	struct timespec now = {0, 0};

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1000 + (double)now.tv_nsec / 1000000;
}

static void pause_briefly(void) {
	struct timespec millisecond = {0, 1000000};

	nanosleep(&millisecond, NULL);
}

#endif

/* The header. */

static int write_at(int fd, long offset, const char *bytes, unsigned size) {
	long written = lseek(fd, offset, SEEK_SET) < 0 ? -1 : (long)write(fd, bytes, size);

	if (written == (long)size)
		return 0;
	if (written >= 0 || errno == ENOSPC)
		return fail(ENOSPC, "write", "the file system that holds the set's file is full");
	return failed("write");
}

/* describe_build writes the start of the header, which programs must agree on to share a set. */
static int describe_build(char *header) {
	const unsigned short one = 1;

	return sprintf(header, MAGIC "1 " KIND " " LIBRARY " %d %s ", (int)sizeof(void *) * 8, *(const char *)&one ? "le" : "be");
}

static unsigned long inode_of(const semaconf_set *set) { return (unsigned long)(set->file.st_ino & 0xffffffff); }

static int write_header(const semaconf_set *set) {
	char header[HEADER_SIZE] = "";

	sprintf(header + describe_build(header), "%d %d %lx %lx %lx\n", set->len, set->span, set->token, set->stamp, inode_of(set));
	return write_at(set->fd, 0, header, HEADER_SIZE);
}

/* read_header gives the error "foreign" for a file that is not a set of this build's. */
static int read_header(semaconf_set *set, int foreign) {
	char header[HEADER_SIZE + 1] = "", build[HEADER_SIZE];
	size_t known = (size_t)describe_build(build);
	long size = lseek(set->fd, 0, SEEK_SET) < 0 ? -1 : (long)read(set->fd, header, HEADER_SIZE);
	unsigned long inode;

	if (size < 0)
		return failed("read");
	if (strncmp(header, MAGIC, strlen(MAGIC)) != 0)
		return fail(foreign, "reading the file", "it is not a set that semaconf_create made; choose another path");
	if (strncmp(header, build, known) != 0)
		return fail(foreign, "reading the file", "the set was made with another kind, C library, word size or version; "
		                                         "once it is unused, remove it with the program that made it, or with \"semaconf remove\"");
	if (size != HEADER_SIZE || sscanf(header + known, "%7d %7d %8lx %4lx %8lx", &set->len, &set->span, &set->token, &set->stamp, &inode) != 5 ||
	    set->len < 1 || set->len > SEMACONF_MAX_LEN || set->span < 1 || set->span > set->len || set->span > MAX_SPAN)
		return fail(foreign, "reading the file", "the set's header is damaged; once it is unused, delete the file");
	set->is_removed = header[HEADER_SIZE - 1] != 0;
	set->is_copy = inode != inode_of(set);
	return 0;
}

/*
 * Each kind has these functions. All but identify and close_objects return 0, or -1 with errno set.
 *
 *     identify         gives a semaphore's name, key or offset
 *     make_objects     makes them and opens them, or gives EEXIST if a name or key is taken
 *     open_objects     gives ENOENT if they are gone
 *     close_objects    closes those that were opened
 *     destroy_objects  destroys those among the first n that exist
 *     take             takes a count, sleeping once if need be; it gives EAGAIN at zero, or EINTR
 *     take_within      is take with a time limit, where HAS_TIMED_WAIT is defined
 *     give             adds a count
 */
enum patience { AT_ONCE, FOR_EVER };

#if defined(USE_SYSV_SEMAPHORES)

/*
 * A set is one or more kernel sets, whose keys count up from the token. Semaphore 0
 * of each holds the stamp. One is taken for ours only if its key, size, stamp and
 * maker all agree with the file.
 */
#if defined(__linux__) || defined(__sun) || defined(_AIX)
#define HAS_TIMED_WAIT
#endif

#if defined(__linux__)
#define SETTING "sysctl kernel.sem"
#elif defined(__APPLE__)
#define SETTING "sysctl kern.sysv.semmni and kern.sysv.semmns"
#elif defined(__OpenBSD__)
#define SETTING "sysctl kern.seminfo.semmni and kern.seminfo.semmns"
#elif defined(__sun)
#define SETTING "the resource control project.max-sem-ids"
#else
#define SETTING "sysctl kern.ipc.semmni and kern.ipc.semmns"
#endif

/* Some systems declare this as union semun, and others leave that to the program. */
union argument {
	int value;
	struct semid_ds *status;
	unsigned short *values;
};

static int kernel_sets(const semaconf_set *set) { return (set->len + set->span - 1) / set->span; }

static int size_of(const semaconf_set *set, int k) { return 1 + (k < set->len / set->span ? set->span : set->len % set->span); }

/* A key is positive, so it is never IPC_PRIVATE and fits any key_t. */
static key_t key_of(const semaconf_set *set, int k) { return (key_t)((set->token + (unsigned long)k) % 0x7fffffff + 1); }

static void identify(const semaconf_set *set, int i, struct semaconf_identity *identity) {
	identity->key = (long)key_of(set, i / set->span);
	identity->number = 1 + i % set->span;
}

/* find returns the ID of kernel set k. The maker of a draft may have died before it set the stamp. */
static int find(const semaconf_set *set, int k) {
	struct semid_ds status;
	union argument argument;
	int id = semget(key_of(set, k), 0, 0), stamp;

	if (id < 0)
		return failed("semget");
	memset(&status, 0, sizeof status);
	argument.status = &status;
	stamp = semctl(id, 0, IPC_STAT, argument) < 0 ? -1 : semctl(id, 0, GETVAL);
	/* We can always read our own sets, so one that we cannot read is another user's. */
	if (stamp < 0 && errno != EINVAL && errno != EIDRM && (errno != EACCES || set->file.st_uid != geteuid()))
		return failed("semctl");
	if (stamp < 0 || status.sem_perm.cuid != set->file.st_uid || (int)status.sem_nsems != size_of(set, k) ||
	    (stamp != (int)set->stamp && (stamp != 0 || status.sem_otime != 0)))
		return fail(ENOENT, "semget", "another program's set now has the key");
	return id;
}

static int destroy_objects(const semaconf_set *set, int n) {
	int k;

	for (k = 0; k < n && k < kernel_sets(set); k++) {
		int id = find(set, k);

		if (id < 0 && errno != ENOENT)
			return -1;
		if (id >= 0 && semctl(id, 0, IPC_RMID) < 0)
			return failed("semctl");
	}
	return 0;
}

/* There is no portable way to read SEMMSL, so the span shrinks until the kernel takes it. */
static int make_kernel_set(semaconf_set *set, int k, int mode) {
	int id;

	while ((id = semget(key_of(set, k), size_of(set, k), IPC_CREAT | IPC_EXCL | (mode & 0666))) < 0 && errno == EINVAL && k == 0 && set->span > 1) {
		set->span -= 1 + set->span / 128;
		if (write_header(set) != 0)
			return -1;
	}
	if (id < 0 && (errno == ENOSPC || errno == EINVAL))
		return fail(errno, "semget", "this is not the disk, but a limit on System V semaphores (SEMMNI, SEMMNS or SEMMSL); raise it with " SETTING);
	return id < 0 ? failed("semget") : id;
}

static int make_objects(semaconf_set *set, int value, int mode) {
	union argument argument;
	int i, result = 0;

	argument.values = (unsigned short *)calloc(1 + (size_t)set->span, sizeof *argument.values);
	if (!argument.values)
		return fail(ENOMEM, "calloc", NULL);
	argument.values[0] = (unsigned short)set->stamp;
	for (i = 1; i <= set->span; i++)
		argument.values[i] = (unsigned short)value;
	while (result == 0 && set->opened < kernel_sets(set)) {
		int id = make_kernel_set(set, set->opened, mode);

		if (id >= 0)
			set->objects[set->opened++] = id;
		result = id < 0 ? -1 : semctl(id, 0, SETALL, argument) < 0 ? failed("semctl") : 0;
	}
	free(argument.values);
	return result;
}

static int open_objects(semaconf_set *set) {
	for (; set->opened < kernel_sets(set); set->opened++)
		if ((set->objects[set->opened] = find(set, set->opened)) < 0)
			return -1;
	return 0;
}

static void close_objects(semaconf_set *set) { (void)set; }

static struct sembuf operation(const semaconf_set *set, int i, int by, int flags) {
	struct sembuf op;

	memset(&op, 0, sizeof op);
	op.sem_num = (unsigned short)(1 + i % set->span);
	op.sem_op = (short)by;
	op.sem_flg = (short)flags;
	return op;
}

/* outcome gives a call on a removed or full semaphore the same error on every system. */
static int outcome(int result) { return result >= 0 ? 0 : refuse(errno == EINVAL ? EIDRM : errno == ERANGE ? EOVERFLOW : errno); }

static int take(semaconf_set *set, int i, enum patience patience) {
	struct sembuf op = operation(set, i, -1, patience == AT_ONCE ? IPC_NOWAIT : 0);

	return outcome(semop(set->objects[i / set->span], &op, 1));
}

#if defined(HAS_TIMED_WAIT) && !defined(SEMACONF_POLL)
static int take_within(semaconf_set *set, int i, long milliseconds) {
	struct sembuf op = operation(set, i, -1, 0);
	struct timespec limit = {0, 0};

	limit.tv_nsec = milliseconds * 1000000;
	return outcome(semtimedop(set->objects[i / set->span], &op, 1, &limit));
}
#endif

static int give(semaconf_set *set, int i) {
	struct sembuf op = operation(set, i, 1, 0);
	int result;

	do
		result = outcome(semop(set->objects[i / set->span], &op, 1));
	while (result != 0 && errno == EINTR);
	return result;
}

#elif defined(USE_WIN32_SEMAPHORES)

/* Each semaphore is a named kernel object, which Windows destroys with its last handle. */
#define HAS_TIMED_WAIT

/* The name is global, so that services and every logged-on user find the same object. */
static void identify(const semaconf_set *set, int i, struct semaconf_identity *identity) {
	sprintf(identity->name, "Global\\semaconf-%08lx%04lx-%x", set->token, set->stamp, (unsigned)i);
}

static int make_objects(semaconf_set *set, int value, int mode) {
	struct semaconf_identity identity;
	SECURITY_DESCRIPTOR everyone;
	SECURITY_ATTRIBUTES shared;

	/* An access list that is present but null lets everyone in. Windows has nothing like a file's group. */
	memset(&everyone, 0, sizeof everyone);
	everyone.Revision = SECURITY_DESCRIPTOR_REVISION;
	everyone.Control = SE_DACL_PRESENT;
	shared.nLength = sizeof shared;
	shared.lpSecurityDescriptor = &everyone;
	shared.bInheritHandle = FALSE;
	for (; set->opened < set->len; set->opened++) {
		HANDLE sem;

		identify(set, set->opened, &identity);
		sem = CreateSemaphoreA(mode & 022 ? &shared : NULL, value, SEMACONF_MAX_VALUE, identity.name);
		if (!sem || GetLastError() == ERROR_ALREADY_EXISTS) {
			from_windows();
			if (sem)
				CloseHandle(sem);
			return failed("CreateSemaphore");
		}
		set->objects[set->opened] = sem;
	}
	return 0;
}

static int open_objects(semaconf_set *set) {
	struct semaconf_identity identity;

	for (; set->opened < set->len; set->opened++) {
		identify(set, set->opened, &identity);
		set->objects[set->opened] = OpenSemaphoreA(SYNCHRONIZE | SEMAPHORE_MODIFY_STATE, FALSE, identity.name);
		if (!set->objects[set->opened]) {
			from_windows();
			return failed("OpenSemaphore");
		}
	}
	return 0;
}

static void close_objects(semaconf_set *set) {
	int i;

	for (i = 0; i < set->opened; i++)
		CloseHandle(set->objects[i]);
}

static int destroy_objects(const semaconf_set *set, int n) {
	(void)set;
	(void)n;
	return 0;
}

static int take_within(semaconf_set *set, int i, long milliseconds) {
	DWORD result = WaitForSingleObject(set->objects[i], (DWORD)milliseconds);

	return result == WAIT_OBJECT_0 ? 0 : result == WAIT_TIMEOUT ? refuse(EAGAIN) : from_windows();
}

static int take(semaconf_set *set, int i, enum patience patience) { return take_within(set, i, patience == AT_ONCE ? 0 : (long)INFINITE); }

static int give(semaconf_set *set, int i) { return ReleaseSemaphore(set->objects[i], 1, NULL) ? 0 : from_windows(); }

#else

#if !defined(__APPLE__) && (_POSIX_TIMEOUTS - 0 > 0 || defined(__NetBSD__) || defined(__OpenBSD__))
#define HAS_TIMED_WAIT
#endif

static int take(semaconf_set *set, int i, enum patience patience) {
	return patience == AT_ONCE ? sem_trywait(set->objects[i]) : sem_wait(set->objects[i]);
}

#if defined(HAS_TIMED_WAIT) && !defined(SEMACONF_POLL)
static int take_within(semaconf_set *set, int i, long milliseconds) {
	struct timespec deadline = {0, 0};

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_nsec += milliseconds * 1000000;
	deadline.tv_sec += deadline.tv_nsec / 1000000000;
	deadline.tv_nsec %= 1000000000;
	return sem_timedwait(set->objects[i], &deadline);
}
#endif

static int give(semaconf_set *set, int i) { return sem_post(set->objects[i]); }

#if defined(USE_NAMED_POSIX_SEMAPHORES)

/* The name has the file's owner, so that no one can write a header that names another user's semaphores. macOS allows 30 characters. */
static void identify(const semaconf_set *set, int i, struct semaconf_identity *identity) {
	sprintf(identity->name, "/sc%08lx%08lx%04lx-%x", (unsigned long)set->file.st_uid & 0xffffffff, set->token & 0xffffffff, set->stamp & 0xffff, (unsigned)i);
}

static int keep(semaconf_set *set, sem_t *sem) {
	if (sem == SEM_FAILED && (errno == ENOSPC || errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		return fail(errno, "sem_open", "a limit is reached: on open files (ulimit -n), on named semaphores (SEM_NSEMS_MAX, which is 256 in musl), "
		                               "or on Linux on mappings (vm.max_map_count) or the size of /dev/shm");
	if (sem == SEM_FAILED)
		return failed("sem_open");
	set->objects[set->opened++] = sem;
#if defined(__APPLE__)
	/* Here a semaphore is a descriptor, which exec would keep. */
	if (fcntl((int)(size_t)sem, F_SETFD, FD_CLOEXEC) < 0)
		return failed("fcntl");
#endif
	return 0;
}

static int make_objects(semaconf_set *set, int value, int mode) {
	struct semaconf_identity identity;

	while (set->opened < set->len) {
		identify(set, set->opened, &identity);
		if (keep(set, sem_open(identity.name, O_CREAT | O_EXCL, mode, (unsigned)value)) != 0)
			return -1;
#if defined(__linux__)
		{
			/* The umask has trimmed the mode of the file that holds the semaphore. */
			char path[64];

			sprintf(path, "/dev/shm/%s%.40s", strcmp(LIBRARY, "glibc") == 0 ? "sem." : "", identity.name + 1);
			if (mode != 0600 && chmod(path, (mode_t)mode) != 0)
				return failed("chmod");
		}
#endif
	}
	return 0;
}

static int open_objects(semaconf_set *set) {
	struct semaconf_identity identity;

	while (set->opened < set->len) {
		identify(set, set->opened, &identity);
		if (keep(set, sem_open(identity.name, 0)) != 0)
			return -1;
	}
	return 0;
}

static void close_objects(semaconf_set *set) {
	int i;

	for (i = 0; i < set->opened; i++)
		sem_close(set->objects[i]);
}

static int destroy_objects(const semaconf_set *set, int n) {
	struct semaconf_identity identity;
	int i;

	for (i = 0; i < n; i++) {
		identify(set, i, &identity);
		if (sem_unlink(identity.name) != 0 && errno != ENOENT)
			return failed("sem_unlink");
	}
	return 0;
}

#else

/* The semaphores follow the header in the file. Each has this many bytes, which keeps it out of its neighbours' cache lines. */
#define SLOT_SIZE 128

#if defined(__APPLE__)
/* Apple marks sem_init as deprecated, and the probe must call it to learn that it fails. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

static long offset_of(int i) { return HEADER_SIZE + (long)i * SLOT_SIZE; }

static void identify(const semaconf_set *set, int i, struct semaconf_identity *identity) {
	(void)set;
	identity->offset = offset_of(i);
}

static int open_objects(semaconf_set *set) {
	char *memory;

	if (lseek(set->fd, 0, SEEK_END) < offset_of(set->len))
		return fail(EINVAL, "reading the file", "it has been truncated; once it is unused, remove the set");
	memory = (char *)mmap(NULL, (size_t)offset_of(set->len), PROT_READ | PROT_WRITE, MAP_SHARED, set->fd, 0);
	if (memory == MAP_FAILED)
		return fail(errno, "mmap", errno == ENOMEM ? "raise the limit on memory or mappings (ulimit -v; on Linux, vm.max_map_count)" : NULL);
	for (; set->opened < set->len; set->opened++)
		set->objects[set->opened] = (sem_t *)(void *)(memory + offset_of(set->opened));
	return 0;
}

static int make_objects(semaconf_set *set, int value, int mode) {
	static const char zeros[32 * SLOT_SIZE] = "";
	int i;

	(void)mode;
	/* Every byte is written, since touching a hole on a full file system would be fatal. */
	for (i = 0; i < set->len; i += 32)
		if (write_at(set->fd, offset_of(i), zeros, (unsigned)(set->len - i < 32 ? set->len - i : 32) * SLOT_SIZE) != 0)
			return -1;
	if (open_objects(set) != 0)
		return -1;
	for (i = 0; i < set->len; i++)
		if (sem_init(set->objects[i], 1, (unsigned)value) != 0)
			return fail(errno, "sem_init", errno == ENOSPC ? "this is not the disk, but the limit on semaphores (SEM_NSEMS_MAX)" : NULL);
	return 0;
}

static void close_objects(semaconf_set *set) {
	if (set->opened > 0)
		munmap((char *)set->objects[0] - HEADER_SIZE, (size_t)offset_of(set->len));
}

/* They go with the file. Calling sem_destroy is undefined while a process may be waiting. */
static int destroy_objects(const semaconf_set *set, int n) {
	(void)set;
	(void)n;
	return 0;
}

#endif
#endif

/* Creating, opening and removing. */

/* A process that has a lock is waited for this long, in case it has been stopped. */
#define LOCK_PATIENCE_MS 10000

/* release closes all that a set has open, and keeps errno. It does not unlock, as children of fork share the lock. */
static void release(semaconf_set *set) {
	int error = errno;

	close_objects(set);
	free(set->objects);
	if (set->fd >= 0)
		close(set->fd);
	memset(set, 0, sizeof *set);
	set->fd = -1;
	errno = error;
}

static int load(semaconf_set *set, const char *path, int creates, int foreign) {
	memset(set, 0, sizeof *set);
	set->fd = open_file(path, creates);
	/* The BSDs have errors of their own for a link. */
	if (set->fd < 0 && (errno == ELOOP || errno == EMLINK || errno == EISDIR))
		return fail(foreign, "open", "the path is a symbolic link or a folder; choose another");
	if (set->fd < 0)
		return failed("open");
	if (fstat(set->fd, &set->file) != 0)
		return failed("fstat");
	if ((set->file.st_mode & S_IFMT) != S_IFREG)
		return fail(foreign, "open", "the path is not a regular file; choose another");
	return 0;
}

/* load_locked opens and locks the file that is at path once the lock has been had. */
static int load_locked(semaconf_set *set, const char *path, int creates, enum lock how) {
	double began = now_in_ms();

	while (load(set, path, creates, creates ? EEXIST : EINVAL) == 0) {
		int locked = try_lock(set->fd, how) == 0;

		if (locked && is_at(set, path))
			return 0;
		if (!locked && errno != EAGAIN && errno != EINTR)
			return failed("locking the file");
		if (now_in_ms() - began > LOCK_PATIENCE_MS)
			return fail(EBUSY, "locking the file", "another process is creating or removing the set, and may be stopped");
		release(set);
		pause_briefly();
	}
	return -1;
}

static int check_owner(const semaconf_set *set, int error) {
	return set->file.st_uid == geteuid() ? 0 : fail(error, "checking the file's owner", "it belongs to another user; choose another path, or have them remove it");
}

/* take_turn locks the draft, and empties it of what a killed creator left. */
static int take_turn(semaconf_set *draft, const char *name) {
	if (load_locked(draft, name, 1, EXCLUSIVE) != 0)
		return -1;
	if (geteuid() != 0 && check_owner(draft, EACCES) != 0)
		return -1;
	if (draft->file.st_nlink > 1)
		return fail(EEXIST, "open", "the file whose name ends in " DRAFT_SUFFIX " has a second name; delete it");
	if (lseek(draft->fd, 0, SEEK_END) == 0 && draft->file.st_uid == geteuid())
		return 0;
	if (lseek(draft->fd, 0, SEEK_END) > 0 && (read_header(draft, EEXIST) != 0 || (!draft->is_copy && destroy_objects(draft, draft->len) != 0)))
		return -1;
	/* A new file is made, as this one may have another owner or a wider mode. */
	if (delete_file(name) != 0)
		return failed("unlink");
	release(draft);
	return take_turn(draft, name);
}

/* end_turn deletes the draft, and keeps errno. If the draft stays, the next turn finds it. */
static void end_turn(const char *name) {
	int error = errno;

	delete_file(name);
	errno = error;
}

/* destroy flags the file first and deletes it last, so that a second call finishes the work of one that was killed. */
static int destroy(const semaconf_set *set, const char *path) {
	if (write_at(set->fd, HEADER_SIZE - 1, "x", 1) != 0 || (!set->is_copy && destroy_objects(set, set->len) != 0))
		return -1;
	return delete_file(path) == 0 ? 0 : failed("unlink");
}

/* lock_if_unused tries for a moment, since a program that only looks at the set may have the lock that long. */
static int lock_if_unused(const semaconf_set *set) {
	double began = now_in_ms();

	while (try_lock(set->fd, EXCLUSIVE) != 0) {
		if (errno != EAGAIN && errno != EINTR)
			return -1;
		if (now_in_ms() - began > 20)
			return refuse(EAGAIN);
		pause_briefly();
	}
	return 0;
}

/* make_way removes a set of this user's from path, unless it is in use. */
static int make_way(const char *path) {
	semaconf_set old;
	int result;

	if (load(&old, path, 0, EEXIST) != 0)
		result = errno == ENOENT ? 0 : -1;
	else if (read_header(&old, EEXIST) != 0 || check_owner(&old, EEXIST) != 0)
		result = -1;
	else if (lock_if_unused(&old) == 0)
		result = destroy(&old, path);
	else if (errno == EAGAIN)
		result = fail(EEXIST, "locking the file", "the set is in use; stop every process that has it open, such as the workers of a server that was killed");
	else
		result = failed("locking the file");
	release(&old);
	return result;
}

/* The names need only be unlikely to be taken, since one that is taken is passed over. */
static void draw_token(semaconf_set *set) {
	unsigned long seeds[5], mixed = set->token;
	int i;

	seeds[0] = (unsigned long)getpid();
	seeds[1] = (unsigned long)time(NULL);
	seeds[2] = inode_of(set);
	seeds[3] = (unsigned long)(now_in_ms() / 1000);
	seeds[4] = (unsigned long)((now_in_ms() - (double)seeds[3] * 1000) * 1000000);
	for (i = 0; i < 5; i++) {
		mixed = ((mixed ^ seeds[i]) * 2654435761UL) & 0xffffffff;
		mixed ^= mixed >> 15;
	}
	set->token = mixed;
	set->stamp = (seeds[4] ^ seeds[0]) % 32767 + 1;
}

static int allocate_objects(semaconf_set *set) {
	set->objects = (object *)calloc((size_t)set->len, sizeof *set->objects);
	return set->objects ? 0 : fail(ENOMEM, "calloc", NULL);
}

/* unmake destroys a draft's objects, and keeps the error that led to that unless this fails too. */
static int unmake(semaconf_set *set) {
	int error = errno;

	if (destroy_objects(set, set->opened) != 0)
		return -1;
	close_objects(set);
	set->opened = 0;
	errno = error;
	return 0;
}

/* build turns the empty draft into the set at path. If it fails, the objects that it made are still open. */
static int build(semaconf_set *set, const char *name, const char *path, int value, int mode) {
	int tries;

	if (make_way(path) != 0 || allocate_objects(set) != 0)
		return -1;
	for (tries = 1;; tries++) {
		set->span = set->len < MAX_SPAN ? set->len : MAX_SPAN;
		draw_token(set);
		if (write_header(set) != 0)
			return -1;
		if (make_objects(set, value, mode) == 0)
			break;
		if (errno != EEXIST || tries == 100 || unmake(set) != 0)
			return -1;
	}
	if (publish(set->fd, name, path, mode) != 0)
		return failed("giving the file its name");
	return 0;
}

static char *draft_name(const char *path) {
	char *name = path && *path ? (char *)malloc(strlen(path) + sizeof DRAFT_SUFFIX) : NULL;

	if (name)
		sprintf(name, "%s" DRAFT_SUFFIX, path);
	else
		fail(path && *path ? ENOMEM : EINVAL, "reading the path", NULL);
	return name;
}

/* hand_over gives the caller a handle on a set that is open, or releases one that is not. */
static int hand_over(semaconf_set **handle, semaconf_set *set, int result) {
	if (result == 0)
		*handle = set;
	else {
		int error = errno;

		release(set);
		free(set);
		errno = error;
	}
	return result;
}

static semaconf_set *new_handle(semaconf_set **handle) {
	semaconf_set *set = handle ? (semaconf_set *)calloc(1, sizeof *set) : NULL;

	if (handle)
		*handle = NULL;
	if (set)
		set->fd = -1;
	else
		fail(handle ? ENOMEM : EINVAL, "making a handle", NULL);
	return set;
}

static int create(semaconf_set *set, const char *name, const char *path, int len, int value, int mode) {
	if (len < 1 || len > SEMACONF_MAX_LEN || value < 0 || value > SEMACONF_MAX_VALUE)
		return fail(EINVAL, "semaconf_create", "len must be from 1 to SEMACONF_MAX_LEN, and value from 0 to SEMACONF_MAX_VALUE");
	if ((mode & ~0777) != 0 || (mode & 0600) != 0600)
		return fail(EINVAL, "semaconf_create", "the mode must be permission bits, in octal, that let the owner read and write");
	if (take_turn(set, name) != 0)
		return -1;
	set->len = len;
	if (build(set, name, path, value, mode) != 0) {
		if (unmake(set) == 0)
			end_turn(name);
		return -1;
	}
	/* Openers wait for this. If it fails, the set is left unused, as after a crash. */
	while (try_lock(set->fd, SHARED) != 0) {
		if (errno != EAGAIN && errno != EINTR)
			return failed("locking the file");
		pause_briefly();
	}
	return is_at(set, path) ? 0 : fail(EEXIST, "locking the file", "another process has already removed or replaced the set");
}

int semaconf_create(semaconf_set **handle, const char *path, int len, int value, int mode) {
	semaconf_set *set = new_handle(handle);
	char *name = set ? draft_name(path) : NULL;
	int result = name ? create(set, name, path, len, value, mode ? mode : 0600) : -1;

	free(name);
	return set ? hand_over(handle, set, result) : -1;
}

static int attach(semaconf_set *set, const char *path) {
	if (load_locked(set, path ? path : "", 0, SHARED) != 0 || read_header(set, EINVAL) != 0)
		return -1;
	if (set->is_removed || set->is_copy)
		return fail(ENOENT, "reading the file", set->is_copy ? "it is a copy, and the semaphores stay with the original" : "the set has been removed");
	if (allocate_objects(set) != 0)
		return -1;
	if (open_objects(set) != 0)
		return errno == ENOENT ? fail(ENOENT, failure.call, "the set's semaphores are gone, as after a restart, or are hidden by a container") : -1;
	return 0;
}

int semaconf_open(semaconf_set **handle, const char *path) {
	semaconf_set *set = new_handle(handle);

	return set ? hand_over(handle, set, attach(set, path)) : -1;
}

int semaconf_close(semaconf_set *set) {
	if (!set)
		return refuse(EINVAL);
	release(set);
	free(set);
	return 0;
}

/* A set that has users has its objects. If they cannot be found, deleting the file would leave them behind for good. */
static int check_not_hidden(semaconf_set *set) {
	if (set->is_removed || set->is_copy || try_lock(set->fd, EXCLUSIVE) == 0)
		return 0;
	if (allocate_objects(set) != 0)
		return -1;
	if (open_objects(set) == 0 || errno != ENOENT)
		return 0;
	return fail(EBUSY, failure.call, "the set is in use, but its semaphores cannot be seen from here, as from another container; stop its users first");
}

static int remove_set(const char *path) {
	semaconf_set set;
	int is_ours = load(&set, path, 0, EINVAL) == 0 && read_header(&set, EINVAL) == 0 && (geteuid() == 0 || check_owner(&set, EPERM) == 0);
	int result = is_ours && check_not_hidden(&set) == 0 ? destroy(&set, path) : -1;

	release(&set);
	return result;
}

int semaconf_remove(const char *path) {
	semaconf_set draft;
	char *name = draft_name(path);
	int result = -1;

	if (!name)
		return -1;
	if (take_turn(&draft, name) == 0) {
		result = remove_set(path);
		end_turn(name);
	}
	release(&draft);
	free(name);
	return result;
}

/* Waiting and posting. */

static int has(const semaconf_set *set, int i) { return set && (unsigned)i < (unsigned)set->len; }

int semaconf_wait(semaconf_set *set, int i) {
	if (!has(set, i))
		return refuse(EINVAL);
	while (take(set, i, FOR_EVER) != 0)
		if (errno != EINTR)
			return -1;
	return 0;
}

int semaconf_trywait(semaconf_set *set, int i) {
	if (!has(set, i))
		return refuse(EINVAL);
	while (take(set, i, AT_ONCE) != 0)
		if (errno != EINTR)
			return -1;
	return 0;
}

/* Defining SEMACONF_POLL forces the polling, so that it can be tested anywhere. */
static int take_soon(semaconf_set *set, int i, double milliseconds_left) {
#if defined(HAS_TIMED_WAIT) && !defined(SEMACONF_POLL)
	/* A sleep is under a second, so that its time fits the nanoseconds of a timespec. */
	return take_within(set, i, milliseconds_left < 998 ? (long)milliseconds_left + 1 : 999);
#else
	(void)milliseconds_left;
	pause_briefly();
	return take(set, i, AT_ONCE);
#endif
}

int semaconf_timedwait(semaconf_set *set, int i, long milliseconds) {
	double deadline, left = (double)milliseconds;

	if (milliseconds < 0)
		return refuse(EINVAL);
	if (semaconf_trywait(set, i) == 0)
		return 0;
	for (deadline = now_in_ms() + left; errno == EAGAIN || errno == EINTR || errno == ETIMEDOUT; left = deadline - now_in_ms()) {
		if (left <= 0)
			return refuse(ETIMEDOUT);
		if (take_soon(set, i, left) == 0)
			return 0;
	}
	return -1;
}

int semaconf_post(semaconf_set *set, int i) { return has(set, i) ? give(set, i) : refuse(EINVAL); }

int semaconf_reset(semaconf_set *set, int i) {
#if defined(USE_SYSV_SEMAPHORES)
	union argument zero;

	memset(&zero, 0, sizeof zero);
	return has(set, i) ? outcome(semctl(set->objects[i / set->span], 1 + i % set->span, SETVAL, zero)) : refuse(EINVAL);
#else
	long most; /* Busy posters cannot keep this going for ever. */

	for (most = 32L * SEMACONF_MAX_VALUE; most > 0; most--)
		if (semaconf_trywait(set, i) != 0)
			return errno == EAGAIN ? 0 : -1;
	return refuse(EBUSY);
#endif
}

int semaconf_identify(semaconf_set *set, int i, struct semaconf_identity *identity) {
	if (!has(set, i) || !identity)
		return refuse(EINVAL);
	memset(identity, 0, sizeof *identity);
	identity->kind = KIND;
	identify(set, i, identity);
	return 0;
}

int semaconf_len(const semaconf_set *set) { return set ? set->len : refuse(EINVAL); }
