/* The other program of External's tests. It knows only the system's own calls.
 *
 *   peer KIND PLACE create|open|private|narrow
 *
 * PLACE is a name, a file to map or to give to ftok, or for the kind "set" a
 * System V ID. Each line of input is a command and a number, and gets a number
 * back once it is done. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int ok, const char *what) {
	if (!ok) {
		perror(what);
		exit(1);
	}
}

#ifdef _WIN32
#include <windows.h>
#include <sddl.h>

static HANDLE sem;

static long long attach(const char *kind, const char *place, const char *how) {
	check(!strcmp(kind, "named"), kind);
	SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
	if (!strcmp(how, "narrow")) /* Everyone gets SYNCHRONIZE and SEMAPHORE_MODIFY_STATE, and no more. */
		check(ConvertStringSecurityDescriptorToSecurityDescriptorA("D:(A;;0x100002;;;WD)", SDDL_REVISION_1, &security.lpSecurityDescriptor, NULL), how);
	sem = strcmp(how, "open") ? CreateSemaphoreA(&security, 0, 1 << 30, place) : OpenSemaphoreA(SEMAPHORE_ALL_ACCESS, FALSE, place);
	check(sem != NULL, how);
	return 0;
}

static void post(void) { check(ReleaseSemaphore(sem, 1, NULL), "post"); }
static int take(int block) { return WaitForSingleObject(sem, block ? INFINITE : 0) == WAIT_OBJECT_0; }
static int sleepers(void) { return -1; } /* Windows does not tell. */

#else
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t *sem;
static int set;

/* attach returns the System V key, if there is one. */
static long long attach(const char *kind, const char *place, const char *how) {
	int create = strcmp(how, "open") != 0;
	if (!strcmp(kind, "set")) {
		set = atoi(place);
		return 0;
	}
	if (!strcmp(kind, "sysv")) {
		key_t key = ftok(place, 0xe7);
		set = semget(key, 2, create ? IPC_CREAT | IPC_EXCL | 0600 : 0);
		check(set >= 0, "semget");
		return (unsigned)key;
	}
	if (!strcmp(kind, "named")) {
		sem = sem_open(place, create ? O_CREAT | O_EXCL : 0, 0600, 0);
		check(sem != SEM_FAILED, "sem_open");
		return 0;
	}
	sem = mmap(NULL, sizeof *sem, PROT_READ | PROT_WRITE, MAP_SHARED, open(place, O_RDWR), 0);
	check(sem != MAP_FAILED, "mmap");
	check(!create || !sem_init(sem, strcmp(how, "private") != 0, 0), "sem_init");
	return 0;
}

/* The set's second semaphore is used, so that the index matters. */
static int change(short by, short flags) {
	struct sembuf op = {.sem_num = 1, .sem_op = by, .sem_flg = flags};
	return semop(set, &op, 1);
}

static void post(void) { check(!(sem ? sem_post(sem) : change(1, 0)), "post"); }

static int take(int block) {
	if (!sem)
		return !change(-1, block ? 0 : IPC_NOWAIT);
	return !(block ? sem_wait(sem) : sem_trywait(sem));
}

/* sleepers asks the kernel how long its queue is. Moving a futex's sleepers to the same
 * word counts them, and changes nothing. The byte order decides which word they are on. */
static int sleepers(void) {
	enum { requeue = 3 };
	if (!sem)
		return semctl(set, 1, GETNCNT);
	int n = 0;
	for (int *word = (int *)sem; word < (int *)sem + 2; word++)
		n += syscall(SYS_futex, word, requeue, 0, 1000L, word, 0);
	return n;
}
#endif

int main(int argc, char **argv) {
	check(argc == 4, "usage");
	printf("%lld\n", attach(argv[1], argv[2], argv[3]));
	char command[16];
	for (int n; fflush(stdout) == 0 && scanf("%15s %d", command, &n) == 2;) {
		if (!strcmp(command, "sleepers")) {
			printf("%d\n", sleepers());
			continue;
		}
		int done = 0;
		for (; done < n; done++) {
			if (!strcmp(command, "post"))
				post();
			else if (!strcmp(command, "wait"))
				check(take(1), "wait");
			else if (!take(0))
				break;
		}
		printf("%d\n", done);
	}
	return 0;
}
