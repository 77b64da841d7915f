// A child process wakes its parent, through the kind of semaphore that the build chose.
#include "semaphores.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int failed, const char *call) {
	if (failed) {
		perror(call);
		exit(1);
	}
}

#if defined(USE_SYSV_SEMAPHORES)
#include <sys/sem.h>
#define KIND "System V"

static int id;

static void create(void) { check((id = semget(IPC_PRIVATE, 1, 0600)) < 0, "semget"); }
static void post(void) { check(semop(id, &(struct sembuf){.sem_op = 1}, 1), "semop"); }
static void take(void) { check(semop(id, &(struct sembuf){.sem_op = -1}, 1), "semop"); }
static void destroy(void) { check(semctl(id, 0, IPC_RMID), "semctl"); }

#else
#include <semaphore.h>
#include <sys/mman.h>

static sem_t *sem;

static void post(void) { check(sem_post(sem), "sem_post"); }
static void take(void) { check(sem_wait(sem), "sem_wait"); }

#if defined(USE_UNNAMED_POSIX_SEMAPHORES)
#define KIND "unnamed POSIX"

static void create(void) {
	sem = mmap(NULL, sizeof *sem, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
	check(sem == MAP_FAILED || sem_init(sem, 1, 0), "sem_init");
}

static void destroy(void) { check(sem_destroy(sem), "sem_destroy"); }

#elif defined(USE_NAMED_POSIX_SEMAPHORES)
#define KIND "named POSIX"

static void create(void) {
	char name[32];
	snprintf(name, sizeof name, "/handoff%d", (int)getpid());
	sem = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
	check(sem == SEM_FAILED || sem_unlink(name), "sem_open");
}

static void destroy(void) { check(sem_close(sem), "sem_close"); }

#else
#error "this example is for Unix"
#endif
#endif

int main(void) {
	create();
	pid_t child = fork();
	check(child < 0, "fork");
	if (child == 0) {
		post();
		return 0;
	}
	take();
	check(wait(NULL) < 0, "wait");
	destroy();
	puts("woken through one " KIND " semaphore");
	return 0;
}
