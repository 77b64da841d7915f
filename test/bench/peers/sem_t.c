// The workloads of templates/internal/workload, in C on the C library's sem_t.
// It speaks the same protocol, and does the same work between the calls.
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PROCS = 1024, MAX_LATENCIES = 4096, LOCKED_STEPS = 500, FREE_STEPS = 1500, FLUSH_STEPS = 20000 };

typedef struct { _Alignas(128) _Atomic uint32_t v; } word;

static struct {
	word stop, tickets, queue[MAX_PROCS], stamps[MAX_PROCS];
	struct { _Alignas(128) sem_t s; } sems[MAX_PROCS];
} *board;

static int self, procs, recorded;
static int64_t deadline, ops, waits;
static uint32_t latencies[MAX_LATENCIES], sink;

static void check(int failed, const char *what) {
	if (failed) {
		perror(what);
		exit(1);
	}
}

static int64_t now(clockid_t clock) {
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static uint32_t stamp(void) { return (uint32_t)now(CLOCK_REALTIME) | 1; }
static int over(void) { return ops + waits > 0 && now(CLOCK_MONOTONIC) > deadline; }

static void work(int steps) {
	uint32_t x = sink;
	while (steps--) {
		x = x * 1664525 + 1013904223;
		__asm__ volatile("" : "+r"(x)); // so that the steps are not folded together
	}
	sink = x;
}

static void record(uint32_t posted) {
	if (recorded < MAX_LATENCIES)
		latencies[recorded++] = stamp() - posted;
}

static void post(int i, int stamped) {
	if (stamped)
		board->stamps[i].v = stamp();
	check(sem_post(&board->sems[i].s), "sem_post");
}

static void take(int i) {
	waits++;
	while (sem_wait(&board->sems[i].s))
		check(errno != EINTR, "sem_wait");
}

static void await(int i) {
	take(i);
	uint32_t posted = board->stamps[i].v;
	if (posted) {
		board->stamps[i].v = 0;
		record(posted);
	}
}

static void uncontended(void) {
	sem_t *s = &board->sems[0].s;
	for (post(0, 0); !over(); ops += 2000, waits += 2000)
		for (int i = 0; i < 2000; i++)
			check(sem_wait(s) || sem_post(s), "sem_wait or sem_post");
}

static void ring(void) {
	for (int lap = 0;; lap++, ops++) {
		int timed = lap % 16 == 15;
		if (self > 0 || lap > 0)
			await(self);
		if (self == 0 && timed && over())
			board->stop.v = 1;
		int last = board->stop.v;
		post((self + 1) % procs, timed);
		if (last)
			return;
	}
}

static void lock_queue(void) {
	const uint32_t granted = 1u << 31;
	for (; !over(); ops++) {
		uint32_t ticket = board->tickets.v++;
		if (ticket != 0 && atomic_exchange(&board->queue[ticket % MAX_PROCS].v, self + 1) != granted)
			await(self);
		board->queue[ticket % MAX_PROCS].v = 0;
		work(LOCKED_STEPS);
		uint32_t waiter = atomic_exchange(&board->queue[(ticket + 1) % MAX_PROCS].v, granted);
		if (waiter)
			post(waiter - 1, 1);
		work(FREE_STEPS);
	}
}

static void hot_lock(void) {
	if (self == 0)
		post(0, 1);
	for (; !over(); ops++) {
		uint32_t began = stamp();
		take(0);
		uint32_t posted = board->stamps[0].v;
		if ((int32_t)(posted - began) > 0)
			record(posted);
		work(LOCKED_STEPS);
		post(0, 1);
		work(FREE_STEPS);
	}
}

static void group_commit(void) {
	while (!board->stop.v) {
		if (self > 0) {
			work(FREE_STEPS);
			post(0, 0);
			ops++;
			await(self);
			continue;
		}
		for (int i = 1; i < procs; i++)
			await(0);
		work(FLUSH_STEPS);
		board->stop.v = over();
		for (int i = 1; i < procs; i++)
			post(i, 1);
	}
}

static void usage(int64_t *cpu, int64_t *sleeps) {
	struct rusage u;
	getrusage(RUSAGE_SELF, &u);
	*cpu = (u.ru_utime.tv_sec + u.ru_stime.tv_sec) * 1000000000LL + (u.ru_utime.tv_usec + u.ru_stime.tv_usec) * 1000LL;
	*sleeps = u.ru_nvcsw;
}

int main(int argc, char **argv) {
	static const struct { const char *name; void (*run)(void); } workloads[] = {
		{"uncontended", uncontended}, {"ring", ring}, {"lock-queue", lock_queue},
		{"hot-lock", hot_lock}, {"group-commit", group_commit},
	};
	void (*run)(void) = NULL;
	for (size_t i = 0; argc == 6 && i < sizeof workloads / sizeof *workloads; i++)
		if (strcmp(argv[1], workloads[i].name) == 0)
			run = workloads[i].run;
	check(!run || chdir(argv[2]), "arguments");
	self = atoi(argv[3]);
	procs = atoi(argv[4]);

	int fd = open("board", O_RDWR | O_CREAT, 0600);
	check(fd < 0 || (self == 0 && posix_fallocate(fd, 0, sizeof *board)), "board");
	board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	check(board == MAP_FAILED, "mmap");
	for (int i = 0; self == 0 && i < procs; i++)
		check(sem_init(&board->sems[i].s, 1, 0), "sem_init");

	char line[16];
	puts("ready");
	fflush(stdout);
	if (!fgets(line, sizeof line, stdin))
		return 0;
	alarm(120); // in case another process dies and leaves this one waiting

	int64_t cpu[2], sleeps[2];
	usage(&cpu[0], &sleeps[0]);
	int64_t began = now(CLOCK_MONOTONIC);
	deadline = began + atoll(argv[5]) * 1000;
	run();
	int64_t elapsed = now(CLOCK_MONOTONIC) - began;
	usage(&cpu[1], &sleeps[1]);
	printf("%jd %jd %jd %jd %jd", (intmax_t)ops, (intmax_t)waits, (intmax_t)elapsed, (intmax_t)(cpu[1] - cpu[0]), (intmax_t)(sleeps[1] - sleeps[0]));
	for (int i = 0; i < recorded; i++)
		printf(" %u", latencies[i]);
	puts("");
	fflush(stdout);
	while (fgets(line, sizeof line, stdin))
		continue;
	return 0;
}
