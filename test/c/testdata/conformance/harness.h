/*
 * What the suite needs of each system: processes, threads, a clock, and a way
 * to be killed at any step of sema_impl.c.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define WANT(holds) ((holds) ? (void)0 : give_up(#holds, __LINE__))
#define MUST(call) WANT((call) == 0)
#define FAILS(call, error) WANT((call) == -1 && errno == (error))

static void give_up(const char *what, int line) {
	printf("FAIL line %d: %s (last error: %s)\n", line, what, semaconf_error());
	fflush(stdout);
	_Exit(1);
}

/* A role runs in a child process, and returns its exit status. */
typedef int role(int argument);

/* A child that was killed is given this status. */
#define KILLED 99

#if defined(_WIN32)
#include <process.h>
#include <stddef.h>
#include <windows.h>

typedef HANDLE process, thread;

static int first_role(int argument) { return argument; }

/* The child is this same program, so a role is named by its distance from another. */
static process start(role *r, int argument) {
	STARTUPINFOA startup = {.cb = sizeof startup};
	PROCESS_INFORMATION child;
	char self[MAX_PATH], command[64];

	sprintf(command, "suite %ld %d", (long)((intptr_t)r - (intptr_t)first_role), argument);
	WANT(GetModuleFileNameA(NULL, self, sizeof self));
	WANT(CreateProcessA(self, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child));
	CloseHandle(child.hThread);
	return child.hProcess;
}

/* A failed test must not leave a child that waits for ever. Children join this job, which ends with this process. */
static void end_children_at_exit(void) {
	JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
	HANDLE job = CreateJobObjectA(NULL, NULL);

	WANT(job && SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits));
	WANT(AssignProcessToJobObject(job, GetCurrentProcess()));
}

static void play_role(int argc, char **argv) {
	if (argc == 3)
		exit(((role *)((intptr_t)first_role + atol(argv[1])))(atoi(argv[2])));
	end_children_at_exit();
}

static int finish(process p) {
	DWORD status = 1;

	WaitForSingleObject(p, INFINITE);
	GetExitCodeProcess(p, &status);
	CloseHandle(p);
	return (int)status;
}

static void end(process p) {
	TerminateProcess(p, KILLED);
	WANT(finish(p) == KILLED);
}

static void die(void) { TerminateProcess(GetCurrentProcess(), KILLED); }

static DWORD WINAPI run_thread(void *body) { return (DWORD)((role *)body)(0); }
static thread start_thread(role *body) { return CreateThread(NULL, 0, run_thread, (void *)body, 0, NULL); }

static void join(thread t) {
	DWORD status = 1;

	WaitForSingleObject(t, INFINITE);
	WANT(GetExitCodeThread(t, &status) && status == 0);
}

static void sleep_ms(long n) { Sleep((DWORD)n); }

static double clock_ms(void) {
	LARGE_INTEGER count, rate;

	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&rate);
	return count.QuadPart * 1000.0 / rate.QuadPart;
}

#else
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef pid_t process;
typedef pthread_t thread;

static process start(role *r, int argument) {
	pid_t pid;

	fflush(stdout);
	WANT((pid = fork()) >= 0);
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL); /* A failed test must not leave a child that waits for ever. */
		_exit(r(argument));
	}
	return pid;
}

static void play_role(int argc, char **argv) { (void)argc, (void)argv; }

static int finish(process p) {
	int status;

	while (waitpid(p, &status, 0) < 0)
		WANT(errno == EINTR);
	return WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status) == SIGKILL ? KILLED : 1;
}

static void end(process p) {
	MUST(kill(p, SIGKILL));
	WANT(finish(p) == KILLED);
}

static void die(void) {
	for (kill(getpid(), SIGKILL);;)
		pause();
}

static void *run_thread(void *body) {
	MUST(((role *)body)(0));
	return NULL;
}

static thread start_thread(role *body) {
	pthread_t t;

	MUST(pthread_create(&t, NULL, run_thread, (void *)body));
	return t;
}

static void join(thread t) { MUST(pthread_join(t, NULL)); }

static void sleep_ms(long n) {
	struct timespec left = {n / 1000, n % 1000 * 1000000};

	while (nanosleep(&left, &left) != 0)
		continue;
}

static double clock_ms(void) {
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000.0 + now.tv_nsec / 1e6;
}
#endif

/*
 * With -fsanitize-coverage=trace-pc, sema_impl.c calls this at the start of each run of code
 * that has no branch. It tests the result of every system call, so there is a step after each.
 */
static int steps_to_live;

void __sanitizer_cov_trace_pc(void) {
	if (steps_to_live > 0 && --steps_to_live == 0)
		die();
}

static int exists(const char *path) {
	struct stat status;

	return stat(path, &status) == 0;
}

static void write_file(const char *path, const char *bytes, size_t size) {
	FILE *f = fopen(path, "wb");

	WANT(f && fwrite(bytes, 1, size, f) == size);
	MUST(fclose(f));
}

static size_t read_file(const char *path, char *bytes, size_t room) {
	FILE *f = fopen(path, "rb");
	size_t size;

	WANT(f);
	size = fread(bytes, 1, room, f);
	MUST(fclose(f));
	return size;
}
