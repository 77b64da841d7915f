// A pre-forking server, whose workers take turns on a socket through a semaphore.
// The parent is also the client, and one of its requests kills a worker during its turn.
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE // Without this, macOS hides mkdtemp.

#include "sema.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 3, TURN = 0, FATAL_REQUEST = -1 };

static const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "socket"};
static const char set_path[] = "turn.sem";
static char folder[] = "server-XXXXXX";

static semaconf_set *set;
static int listener;
static pid_t workers[WORKERS]; // A place with no worker holds 0.

static void check(int ok, const char *what) {
	if (!ok) {
		fprintf(stderr, "server: %s: %s\n", what, semaconf_error());
		exit(1);
	}
}

// serve answers each number with its square. It returns only if a call fails.
static void serve(void) {
	while (semaconf_wait(set, TURN) == 0) {
		int number, client = accept(listener, NULL, NULL);

		if (client < 0 || read(client, &number, sizeof number) < 0)
			return;
		if (number == FATAL_REQUEST)
			raise(SIGKILL);
		if (semaconf_post(set, TURN) != 0)
			return;
		number *= number;
		if (write(client, &number, sizeof number) < 0)
			return;
		close(client);
	}
}

static void start_workers(void) {
	for (int i = 0; i < WORKERS; i++) {
		pid_t pid = fork();

		check(pid >= 0, "fork");
		if (pid == 0) {
			serve();
			perror("worker");
			_exit(1); // Calling exit would run the parent's clean_up.
		}
		workers[i] = pid;
	}
	printf("started %d workers\n", WORKERS);
}

static void stop_workers(void) {
	for (int i = 0; i < WORKERS; i++) {
		if (workers[i] != 0) {
			kill(workers[i], SIGKILL);
			waitpid(workers[i], NULL, 0);
			workers[i] = 0;
		}
	}
}

// The parent cannot know whether a dead worker held the count. If it did, the others wait
// for ever; if it did not, a post would let two in at once. So, as PostgreSQL does, the
// parent stops them all, and sets the count while no one can change it.
static void recover(pid_t dead) {
	check(dead > 0, "wait");
	puts("a worker died; stopping the others and resetting the semaphore");
	for (int i = 0; i < WORKERS; i++)
		if (workers[i] == dead)
			workers[i] = 0;
	stop_workers();
	check(semaconf_reset(set, TURN) == 0, "semaconf_reset");
	check(semaconf_post(set, TURN) == 0, "semaconf_post");
	start_workers();
}

// ask reports whether the server answered.
static int ask(int number) {
	int square, server = socket(AF_UNIX, SOCK_STREAM, 0);

	check(server >= 0 && connect(server, (const struct sockaddr *)&address, sizeof address) == 0, "connect");
	check(write(server, &number, sizeof number) > 0, "write");
	int answered = read(server, &square, sizeof square) > 0;
	close(server);
	if (answered)
		printf("%d squared is %d\n", number, square);
	return answered;
}

static void clean_up(void) {
	stop_workers();
	if (set && (semaconf_close(set) != 0 || semaconf_remove(set_path) != 0))
		fprintf(stderr, "server: %s: %s\n", set_path, semaconf_error());
	unlink(address.sun_path);
	if (chdir("..") != 0 || rmdir(folder) != 0)
		perror(folder);
}

int main(void) {
	const int requests[] = {2, 3, FATAL_REQUEST, 4, 5};
	const char *temporary = getenv("TMPDIR");

	check(chdir(temporary && *temporary ? temporary : "/tmp") == 0 && mkdtemp(folder) && chdir(folder) == 0, "making a folder");
	atexit(clean_up);
	check(semaconf_create(&set, set_path, 1, 1, 0) == 0, set_path);
	listener = socket(AF_UNIX, SOCK_STREAM, 0);
	check(listener >= 0 && bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0, "listen");

	start_workers();
	for (size_t i = 0; i < sizeof requests / sizeof *requests; i++)
		if (!ask(requests[i]))
			recover(wait(NULL));
	return 0;
}
