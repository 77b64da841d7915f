/*
 * The conformance suite for sema.h, which is the same for every kind. It works
 * in the current folder, prints each test's name, and prints "passed" last.
 */
#define _GNU_SOURCE 1

#include "sema.h"

#include "harness.h"

#define PATH "set"
#define DRAFT PATH ".semaconf-new"

static semaconf_set *set;

static int drain(semaconf_set *from, int i) {
	int n = 0;

	while (semaconf_trywait(from, i) == 0)
		n++;
	WANT(errno == EAGAIN);
	return n;
}

static void close_and_remove(void) {
	MUST(semaconf_close(set));
	MUST(semaconf_remove(PATH));
	WANT(!exists(PATH) && !exists(DRAFT));
}

static int is_kind(const char *kind) {
	struct semaconf_identity identity;

	MUST(semaconf_identify(set, 0, &identity));
	return strcmp(identity.kind, kind) == 0;
}

static void counts(void) {
	semaconf_set *second;

	MUST(semaconf_create(&set, PATH, 3, 2, 0));
	MUST(semaconf_open(&second, PATH));
	WANT(semaconf_len(second) == 3);
	MUST(semaconf_wait(set, 0));
	MUST(semaconf_post(set, 1));
	MUST(semaconf_reset(set, 2));
	MUST(semaconf_timedwait(set, 1, 0));
	MUST(semaconf_post(set, 1));
	WANT(drain(second, 0) == 1 && drain(second, 1) == 3 && drain(second, 2) == 0);
	MUST(semaconf_close(second));
	close_and_remove();
	FAILS(semaconf_open(&second, PATH), ENOENT);
	FAILS(semaconf_remove(PATH), ENOENT);
}

static void bad_arguments(void) {
	struct semaconf_identity identity;
	int i;

	FAILS(semaconf_create(&set, PATH, 0, 0, 0), EINVAL);
	WANT(strstr(semaconf_error(), "SEMACONF_MAX_LEN") && !set);
	FAILS(semaconf_create(&set, PATH, SEMACONF_MAX_LEN + 1, 0, 0), EINVAL);
	FAILS(semaconf_create(&set, PATH, 1, -1, 0), EINVAL);
	FAILS(semaconf_create(&set, PATH, 1, SEMACONF_MAX_VALUE + 1, 0), EINVAL);
	FAILS(semaconf_create(&set, PATH, 1, 0, 600), EINVAL);
	FAILS(semaconf_create(&set, "", 1, 0, 0), EINVAL);
	FAILS(semaconf_create(&set, "no/such", 1, 0, 0), ENOENT);
	FAILS(semaconf_wait(set, 0), EINVAL);
	WANT(!exists(PATH) && !exists(DRAFT));

	MUST(semaconf_create(&set, PATH, 2, SEMACONF_MAX_VALUE, 0));
	for (i = -1; i <= 2; i += 3) {
		FAILS(semaconf_wait(set, i), EINVAL);
		FAILS(semaconf_trywait(set, i), EINVAL);
		FAILS(semaconf_timedwait(set, i, 1), EINVAL);
		FAILS(semaconf_post(set, i), EINVAL);
		FAILS(semaconf_reset(set, i), EINVAL);
		FAILS(semaconf_identify(set, i, &identity), EINVAL);
	}
	FAILS(semaconf_timedwait(set, 0, -1), EINVAL);
	close_and_remove();
}

static int post_later(int milliseconds) {
	semaconf_set *own;

	MUST(semaconf_open(&own, PATH));
	sleep_ms(milliseconds);
	MUST(semaconf_post(own, 0));
	return semaconf_close(own);
}

static void waits(void) {
	double began;
	process poster;

	MUST(semaconf_create(&set, PATH, 1, 0, 0));
	FAILS(semaconf_timedwait(set, 0, 0), ETIMEDOUT);
	began = clock_ms();
	FAILS(semaconf_timedwait(set, 0, 50), ETIMEDOUT);
	WANT(clock_ms() - began >= 50);

	poster = start(post_later, 30);
	MUST(semaconf_wait(set, 0));
	MUST(finish(poster));
	poster = start(post_later, 1100); /* This is longer than one sleep. */
	MUST(semaconf_timedwait(set, 0, 0x7fffffffL));
	MUST(finish(poster));
	WANT(drain(set, 0) == 0);
	close_and_remove();
}

/* Each worker moves counts from semaphore 0 to semaphore 1, by each kind of wait in turn. */
#define WORKERS 4
#define ROUNDS 300

static int move_counts(int opens) {
	semaconf_set *own = set;
	int round;

	if (opens)
		MUST(semaconf_open(&own, PATH));
	for (round = 0; round < ROUNDS; round++) {
		if (round % 3 == 0)
			MUST(semaconf_wait(own, 0));
		else if (round % 3 == 1 || semaconf_trywait(own, 0) != 0)
			while (semaconf_timedwait(own, 0, 1) != 0)
				WANT(errno == ETIMEDOUT);
		MUST(semaconf_post(own, 1));
	}
	return opens ? semaconf_close(own) : 0;
}

/* feed posts one count at a time, and waits for each to come back, so that the workers often sleep. */
static void feed(int n) {
	for (; n > 0; n--) {
		MUST(semaconf_post(set, 0));
		MUST(semaconf_wait(set, 1));
	}
}

static void want_no_count_left(void) {
	WANT(drain(set, 0) == 0 && drain(set, 1) == 0);
	close_and_remove();
}

static void exact_among_threads(void) {
	thread workers[WORKERS];
	int i;

	MUST(semaconf_create(&set, PATH, 2, 0, 0));
	for (i = 0; i < WORKERS; i++)
		workers[i] = start_thread(move_counts);
	feed(WORKERS * ROUNDS);
	for (i = 0; i < WORKERS; i++)
		join(workers[i]);
	want_no_count_left();
}

static void exact_among_processes(void) {
	process workers[WORKERS];
	int i;

	MUST(semaconf_create(&set, PATH, 2, 0, 0));
	for (i = 0; i < WORKERS; i++) /* Children of fork can also use their parent's handle. */
		workers[i] = start(move_counts, is_kind("win32") || i % 2);
	feed(WORKERS * ROUNDS);
	for (i = 0; i < WORKERS; i++)
		MUST(finish(workers[i]));
	want_no_count_left();
}

/* A racer reports whether it has won by making a file, and keeps the set until it is told that all have tried. */
static int race_to_create(int number) {
	char report[16];
	int won;

	while (!exists("go"))
		continue;
	won = semaconf_create(&set, PATH, 20, 1, 0) == 0;
	WANT(won || errno == EEXIST);
	if (!won)
		MUST(semaconf_open(&set, PATH));
	MUST(semaconf_post(set, 19));
	sprintf(report, "tried%d", number);
	write_file(report, "", 0);
	while (exists("go"))
		sleep_ms(1);
	MUST(semaconf_close(set));
	return 10 + won;
}

static void racing_creators(void) {
	process racers[WORKERS];
	char report[16];
	int round, i, winners;

	for (round = 0; round < 10; round++) { /* From the second round on, an unused set is in the way. */
		for (i = 0; i < WORKERS; i++)
			racers[i] = start(race_to_create, i);
		write_file("go", "", 0);
		for (i = 0; i < WORKERS; i++) {
			double began = clock_ms();

			for (sprintf(report, "tried%d", i); remove(report) != 0; sleep_ms(1))
				WANT(clock_ms() - began < 60000);
		}
		MUST(semaconf_open(&set, PATH));
		WANT(drain(set, 19) == 1 + WORKERS);
		MUST(semaconf_close(set));
		MUST(remove("go"));
		for (winners = i = 0; i < WORKERS; i++)
			winners += finish(racers[i]) - 10;
		WANT(winners == 1);
	}
	MUST(semaconf_remove(PATH));
}

static int stay(int opens) {
	if (opens)
		MUST(semaconf_open(&set, PATH));
	MUST(semaconf_post(set, 0));
	for (;;)
		sleep_ms(1000);
}

static void refused_while_in_use(void) {
	semaconf_set *second;
	process worker;

	MUST(semaconf_create(&set, PATH, 1, 0, 0));
	FAILS(semaconf_create(&second, PATH, 1, 0, 0), EEXIST);
	worker = start(stay, is_kind("win32"));
	MUST(semaconf_wait(set, 0));
	MUST(semaconf_close(set));
	FAILS(semaconf_create(&set, PATH, 1, 0, 0), EEXIST);
	WANT(strstr(semaconf_error(), "in use") && !exists(DRAFT));
	end(worker);
	MUST(semaconf_create(&set, PATH, 1, 5, 0));
	WANT(drain(set, 0) == 5);

	/* Removal frees the path at once. */
	MUST(semaconf_remove(PATH));
	MUST(semaconf_create(&second, PATH, 1, 0, 0));
	if (is_kind("sysv"))
		FAILS(semaconf_post(set, 0), EIDRM);
	MUST(semaconf_close(second));
	close_and_remove();
}

static void want_left_alone(const char *bytes, size_t size, const char *says) {
	char after[1024];

	write_file(PATH, bytes, size);
	FAILS(semaconf_create(&set, PATH, 1, 0, 0), EEXIST);
	FAILS(semaconf_open(&set, PATH), EINVAL);
	FAILS(semaconf_remove(PATH), EINVAL);
	WANT(strstr(semaconf_error(), says));
	WANT(read_file(PATH, after, sizeof after) == size && memcmp(after, bytes, size) == 0 && !exists(DRAFT));
	MUST(remove(PATH));
}

static void other_files(void) {
	char real[1024], forged[1024], *bits;
	size_t size;

	MUST(semaconf_create(&set, PATH, 1, 0, 0));
	size = read_file(PATH, real, sizeof real);
	close_and_remove();

	want_left_alone("", 0, "not a set");
	want_left_alone("4121\n", 5, "not a set");
	want_left_alone(real, 100, "damaged");
	memcpy(forged, real, size);
	bits = strstr(forged, sizeof(void *) == 8 ? " 64 " : " 32 ");
	memcpy(bits, sizeof(void *) == 8 ? " 32 " : " 64 ", 4);
	want_left_alone(forged, size, "word size");
	memcpy(forged, real, size);
	forged[strlen("semaconf-c 1 ")] = 'x';
	want_left_alone(forged, size, "another kind");

	write_file(DRAFT, "mine", 4);
	FAILS(semaconf_create(&set, PATH, 1, 0, 0), EEXIST);
	WANT(read_file(DRAFT, forged, sizeof forged) == 4);
	MUST(remove(DRAFT));
}

/* Each of these is killed at the given step. It returns if there are fewer. */
static int create_until(int step) {
	steps_to_live = step;
	return semaconf_create(&set, PATH, 2, 1, 0);
}

static int remove_until(int step) {
	steps_to_live = step;
	return semaconf_remove(PATH);
}

/* After a kill, the path has a whole set or none, and the next call clears up. The caller of the suite looks for leaks. */
static void kill_at_each_step(role *call, int over_a_set) {
	int step, status = KILLED;

	for (step = 1; status == KILLED; step++) {
		if (over_a_set) {
			MUST(semaconf_create(&set, PATH, 2, 1, 0));
			MUST(semaconf_close(set));
		}
		status = finish(start(call, step));
		if (semaconf_open(&set, PATH) == 0) {
			WANT(semaconf_len(set) == 2 && drain(set, 0) == 1 && drain(set, 1) == 1);
			MUST(semaconf_close(set));
		} else
			WANT(errno == ENOENT);
		if (step % 2) {
			MUST(semaconf_create(&set, PATH, 1, 0, 0));
			MUST(semaconf_close(set));
		}
		WANT(semaconf_remove(PATH) == 0 || errno == ENOENT);
		WANT(!exists(PATH) && !exists(DRAFT));
	}
	WANT(status == 0 && step > 20);
	printf("killed at %d steps\n", step - 2);
}

static void killed_creators(void) { kill_at_each_step(create_until, 1); }
static void killed_removers(void) { kill_at_each_step(remove_until, 1); }

#if !defined(_WIN32)
#include "unix.h"
#endif

#define RUN(test) (puts(#test), fflush(stdout), test())

int main(int argc, char **argv) {
	play_role(argc, argv);
#if !defined(_WIN32)
	if (argc == 2) {
		limits(argv[1]);
		return puts("passed") < 0;
	}
	RUN(exact_under_signals);
	RUN(links_and_copies);
	RUN(modes_and_descriptors);
#endif
	RUN(counts);
	RUN(bad_arguments);
	RUN(waits);
	RUN(exact_among_processes);
	RUN(racing_creators);
	RUN(refused_while_in_use);
	RUN(other_files);
	RUN(killed_creators);
	RUN(killed_removers);
	RUN(exact_among_threads); /* This is last, as the thread sanitizer does not allow a fork after threads. */
	return puts("passed") < 0;
}
