// A worker that uses a semaphore as a lock.
//
//	worker named NAME HOLD SECONDS
//	worker sysv ID HOLD SECONDS     uses the set's second semaphore
//
// It prints a line when it is ready. After a line of input it takes turns of
// HOLD seconds, and prints how many it began within SECONDS.
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sem.h>
#include <time.h>
#include <unistd.h>

static sem_t *sem;
static int set;

static void change(short by) {
	struct sembuf op = {.sem_num = 1, .sem_op = by};
	if (!sem ? semop(set, &op, 1) : by > 0 ? sem_post(sem) : sem_wait(sem)) {
		perror("worker");
		exit(1);
	}
}

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
	if (argc != 5)
		return 2;
	if (!strcmp(argv[1], "sysv"))
		set = atoi(argv[2]);
	else if ((sem = sem_open(argv[2], 0)) == SEM_FAILED) {
		perror(argv[2]);
		return 1;
	}
	puts("ready");
	fflush(stdout);
	if (getchar() == EOF)
		return 1;
	long turns = 0;
	for (double end = now() + atof(argv[4]);; turns++) {
		change(-1);
		if (now() >= end)
			break;
		usleep(atof(argv[3]) * 1e6);
		change(1);
		usleep(1000);
	}
	change(1);
	printf("%ld\n", turns);
	return 0;
}
