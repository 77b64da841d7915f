/* The tests of suite.c that only Unix has. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks, posts_left;

static void on_tick(int number) {
	int error = errno;

	(void)number;
	ticks++;
	if (posts_left > 0 && semaconf_post(set, 2) == 0)
		posts_left--;
	errno = error;
}

/* The handler has no SA_RESTART, so each signal ends the system's own wait. */
static void tick_every(long microseconds) {
	struct sigaction action = {.sa_handler = on_tick};
	struct itimerval timer = {{0, microseconds}, {0, microseconds}};

	MUST(sigaction(SIGALRM, &action, NULL));
	MUST(setitimer(ITIMER_REAL, &timer, NULL));
}

static int move_counts_under_signals(int opens) {
	tick_every(500);
	return move_counts(opens);
}

static void exact_under_signals(void) {
	process workers[WORKERS];
	double began;
	int i;

	MUST(semaconf_create(&set, PATH, 3, 0, 0));
	for (i = 0; i < WORKERS; i++)
		workers[i] = start(move_counts_under_signals, 0);
	tick_every(500);
	feed(WORKERS * ROUNDS);
	for (i = 0; i < WORKERS; i++)
		MUST(finish(workers[i]));

	/* If a signal restarted the clock, this would never end. */
	ticks = 0;
	began = clock_ms();
	FAILS(semaconf_timedwait(set, 0, 100), ETIMEDOUT);
	WANT(clock_ms() - began >= 100 && ticks > 0);

	posts_left = 50;
	for (i = 0; i < 50; i++)
		MUST(semaconf_timedwait(set, 2, 60000));
	tick_every(0);
	WANT(drain(set, 2) == 0);
	want_no_count_left();
}

static void links_and_copies(void) {
	semaconf_set *other;
	char bytes[1024];

	MUST(semaconf_create(&set, "original", 1, 1, 0));
	MUST(symlink("original", PATH));
	FAILS(semaconf_open(&other, PATH), EINVAL);
	FAILS(semaconf_create(&other, PATH, 1, 0, 0), EEXIST);
	FAILS(semaconf_remove(PATH), EINVAL);
	MUST(unlink(PATH));

	MUST(symlink("victim", DRAFT));
	FAILS(semaconf_create(&other, PATH, 1, 0, 0), EEXIST);
	WANT(!exists("victim"));
	MUST(unlink(DRAFT));

	MUST(mkfifo(PATH, 0600));
	FAILS(semaconf_open(&other, PATH), EINVAL);
	FAILS(semaconf_create(&other, PATH, 1, 0, 0), EEXIST);
	MUST(unlink(PATH));

	/* A copy names the original's objects, which must outlast its removal. */
	write_file(PATH, bytes, read_file("original", bytes, sizeof bytes));
	FAILS(semaconf_open(&other, PATH), ENOENT);
	MUST(semaconf_remove(PATH));
	MUST(rename("original", PATH));
	MUST(semaconf_open(&other, PATH));
	WANT(drain(other, 0) == 1);
	MUST(semaconf_close(other));
	close_and_remove();
}

/* This returns what another user can do: 1 for a post, plus 2 for a removal. */
static int as_nobody(int unused) {
	semaconf_set *own;
	int can = 0;

	(void)unused;
	MUST(setgid(65534));
	MUST(setuid(65534));
	if (semaconf_open(&own, PATH) == 0)
		can += semaconf_post(own, 0) == 0;
	return can + 2 * (semaconf_remove(PATH) == 0);
}

static int descriptors_with(int flags) {
	int fd, n = 0;

	for (fd = 0; fd < 256; fd++)
		n += fcntl(fd, F_GETFD) == flags;
	return n;
}

static void modes_and_descriptors(void) {
	mode_t mask = umask(077);
	struct stat status;
	int kept_on_exec = descriptors_with(0), closed_on_exec = descriptors_with(FD_CLOEXEC);

	MUST(semaconf_create(&set, PATH, 1, 0, 0));
	WANT(stat(PATH, &status) == 0 && (status.st_mode & 0777) == 0600);
	WANT(descriptors_with(0) == kept_on_exec && descriptors_with(FD_CLOEXEC) == closed_on_exec + 1);
	if (getenv("HAS_SECOND_USER"))
		WANT(finish(start(as_nobody, 0)) == 0);
	close_and_remove();
	WANT(descriptors_with(FD_CLOEXEC) == closed_on_exec);

	MUST(semaconf_create(&set, PATH, 1, 0, 0666));
	WANT(stat(PATH, &status) == 0 && (status.st_mode & 0777) == 0666);
	if (getenv("HAS_SECOND_USER"))
		WANT(finish(start(as_nobody, 0)) == 1 && drain(set, 0) == 1);
	close_and_remove();
	umask(mask);
}

#define LONG_SET 150

static int create_long_until(int step) {
	steps_to_live = step;
	return semaconf_create(&set, PATH, LONG_SET, 1, 0);
}

/* Each of these needs limits that its caller has set. */
static void limits(const char *scene) {
	struct semaconf_identity identity;
	struct rlimit files;
	int i, status = KILLED;

	if (strcmp(scene, "long-set") == 0) {
		for (i = 1; status == KILLED; i += 7)
			status = finish(start(create_long_until, i));
		MUST(status);
		MUST(semaconf_create(&set, PATH, LONG_SET, 1, 0));
		for (i = 0; i < LONG_SET; i += 2)
			MUST(semaconf_post(set, i));
		MUST(semaconf_close(set));
		MUST(semaconf_open(&set, PATH));
		for (i = 0; i < LONG_SET; i++)
			WANT(drain(set, i) == 2 - i % 2);
		close_and_remove();
	} else if (strcmp(scene, "key-taken") == 0) {
		/* Another program's set has taken the key of one that was deleted from outside. */
		MUST(semaconf_create(&set, PATH, 1, 0, 0));
		MUST(semaconf_identify(set, 0, &identity));
		MUST(semctl(semget(identity.key, 0, 0), 0, IPC_RMID));
		FAILS(semaconf_remove(PATH), EBUSY); /* To another process, this looks like a set that a container hides. */
		MUST(semaconf_close(set));
		WANT((i = semget(identity.key, 2, IPC_CREAT | IPC_EXCL | 0600)) >= 0);
		MUST(semop(i, &(struct sembuf){1, 1, 0}, 1));
		FAILS(semaconf_open(&set, PATH), ENOENT);
		MUST(semaconf_remove(PATH));
		MUST(semctl(i, 0, IPC_RMID));
	} else {
		if (strcmp(scene, "ulimit -n") == 0) {
			MUST(getrlimit(RLIMIT_NOFILE, &files));
			files.rlim_cur = 3;
			MUST(setrlimit(RLIMIT_NOFILE, &files));
		}
		/* The error must name the limit that the scene is called after. */
		WANT(semaconf_create(&set, PATH, LONG_SET, 0, 0) == -1 && strstr(semaconf_error(), scene));
		WANT(!exists(PATH) && !exists(DRAFT));
	}
}
