// One side of a ping-pong on the named semaphores NAME-ping and NAME-pong.
//
//	pong NAME          answers each ping, for ever
//	pong NAME SECONDS  sends pings for that long, and prints how many were answered
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static sem_t *attach(const char *name, const char *suffix) {
	char whole[256];
	snprintf(whole, sizeof whole, "%s-%s", name, suffix);
	sem_t *sem = sem_open(whole, 0);
	if (sem == SEM_FAILED) {
		perror(whole);
		exit(1);
	}
	return sem;
}

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
	sem_t *ping = attach(argv[1], "ping"), *pong = attach(argv[1], "pong");
	if (argc == 2) {
		while (sem_wait(ping) == 0 && sem_post(pong) == 0)
			continue;
		return 1;
	}
	long answered = 0;
	for (double end = now() + atof(argv[2]); now() < end; answered++)
		if (sem_post(ping) || sem_wait(pong))
			return 1;
	printf("%ld\n", answered);
	return 0;
}
