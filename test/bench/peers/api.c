// This program does some work through sema.h, or through the bare calls on the
// same semaphores, and prints the nanoseconds that each turn took.
//
//	api PATH api|bare alone|ping-pong SECONDS
#define _GNU_SOURCE
#include "sema.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PING, PONG, BATCH = 500 };

static const char *path;
static semaconf_set *set;

static void check(int ok, const char *what) {
	if (!ok) {
		fprintf(stderr, "%s: %s\n", what, semaconf_error());
		exit(1);
	}
}

#if defined(USE_SYSV_SEMAPHORES)
static int ids[2], numbers[2];

static void attach(int i, const struct semaconf_identity *identity) {
	ids[i] = semget(identity->key, 0, 0);
	numbers[i] = identity->number;
	check(ids[i] >= 0, "semget");
}

static inline int bare_post(int i) { return semop(ids[i], &(struct sembuf){numbers[i], 1, 0}, 1); }
static inline int bare_wait(int i) { return semop(ids[i], &(struct sembuf){numbers[i], -1, 0}, 1); }
#else
static sem_t *sems[2];

static void attach(int i, const struct semaconf_identity *identity) {
#if defined(USE_NAMED_POSIX_SEMAPHORES)
	sems[i] = sem_open(identity->name, 0);
	check(sems[i] != SEM_FAILED, "sem_open");
#else
	char *file = mmap(NULL, identity->offset + sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
	check(file != MAP_FAILED, "mmap");
	sems[i] = (sem_t *)(file + identity->offset);
#endif
}

static inline int bare_post(int i) { return sem_post(sems[i]); }
static inline int bare_wait(int i) { return sem_wait(sems[i]); }
#endif

// Each route has a loop of its own, so that neither pays for a call through a pointer.
static void api_batch(int out, int in) {
	for (int n = 0; n < BATCH; n++)
		check(semaconf_post(set, out) == 0 && semaconf_wait(set, in) == 0, "a turn");
}

static void bare_batch(int out, int in) {
	for (int n = 0; n < BATCH; n++)
		check(bare_post(out) == 0 && bare_wait(in) == 0, "a turn");
}

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

static void remove_set(void) { semaconf_remove(path); }

int main(int argc, char **argv) {
	if (argc != 5)
		return 2;
	path = argv[1];
	void (*batch)(int, int) = strcmp(argv[2], "api") == 0 ? api_batch : bare_batch;
	int alone = strcmp(argv[3], "alone") == 0;

	// On one core, the time to wake another does not hide the cost of the calls.
	cpu_set_t core;
	CPU_ZERO(&core);
	CPU_SET(sched_getcpu(), &core);
	check(sched_setaffinity(0, sizeof core, &core) == 0, "sched_setaffinity");

	signal(SIGINT, SIG_IGN); // Ctrl-C would leave the set behind.
	check(semaconf_create(&set, path, 2, 0, 0) == 0, path);
	atexit(remove_set);
	for (int i = PING; i <= PONG; i++) {
		struct semaconf_identity identity;
		check(semaconf_identify(set, i, &identity) == 0, "semaconf_identify");
		attach(i, &identity);
	}

	pid_t peer = alone ? -1 : fork();
	check(alone || peer >= 0, "fork");
	if (peer == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		check(bare_wait(PING) == 0, "the first ping");
		for (;;)
			batch(PONG, PING);
	}

	long turns = 0;
	double length = atof(argv[4]), began = now(), took;
	do {
		batch(PING, alone ? PING : PONG);
		turns += BATCH;
	} while ((took = now() - began) < length);
	if (!alone) {
		kill(peer, SIGKILL);
		waitpid(peer, NULL, 0);
	}
	printf("%f\n", took * 1e9 / turns);
	return 0;
}
