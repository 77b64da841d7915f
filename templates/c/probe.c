/*
 * This program finds out whether one kind of semaphore really wakes another
 * process. Define that kind's USE_..._SEMAPHORES name when you compile it.
 *
 *     probe [SECONDS]    probe, for at most that long
 *     probe clean        only clear up after probes that were killed
 *
 * It prints each step before trying it, and its verdict last. "works",
 * "unsupported" and "broken" are about the system. "blocked", like no verdict
 * at all, means that it could not tell.
 */

/* The build has no answer yet. */
#undef SEMACONF_NO_CONFIG
#define SEMACONF_NO_CONFIG 1

#if defined(SEMACONF_PLAN)
#include "semaphores_plan.h"

#include <stdio.h>

/* A build system reads this string from the program, without running it. */
int main(void) { return puts("semaconf-plan:" SEMAPHORE_PLAN ":") < 0; }

#elif defined(SEMACONF_LINK)

/* The build's feature macros could hide the calls. */
#undef _ANSI_SOURCE
#undef _C99_SOURCE
#undef _C11_SOURCE
#undef _POSIX_SOURCE
#undef _POSIX_C_SOURCE
#undef _XOPEN_SOURCE
#undef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1
#undef _NETBSD_SOURCE
#define _NETBSD_SOURCE 1

/*
 * This is the least that a program can do with the kind, and is never run. If it
 * builds where the probe does not, the fault is not the kind's.
 */
#if defined(USE_WIN32_SEMAPHORES)
#include <windows.h>
int main(void) { return CreateSemaphoreA(0, 0, 1, 0) == 0; }
#elif defined(USE_SYSV_SEMAPHORES)
#include <sys/types.h>
#include <sys/sem.h>
int main(void) { static struct sembuf op; return semop(semget(0, 1, 0), &op, 1) + semctl(0, 0, 0); }
#elif defined(USE_NAMED_POSIX_SEMAPHORES)
#include <semaphore.h>
int main(void) { sem_t *s = sem_open("/", 0); return sem_post(s) + sem_wait(s); }
#else
#include <semaphore.h>
int main(void) { static sem_t s; return sem_init(&s, 1, 0) + sem_post(&s) + sem_wait(&s); }
#endif

#else

/* The probe tries the code that ships, and may look inside it. */
#include "sema_impl.c"

enum verdict { UNDECIDED, WORKS, UNSUPPORTED, BROKEN, BLOCKED };

/* This many sleeps must each be ended by the other process's post. */
#define ROUNDS 3

/* say prints one line of the report, with no character that needs escaping. */
static void say(const char *key, const char *value) {
	printf("semaconf-probe %s \"", key);
	for (; *value; value++)
		putchar(*value < ' ' || *value > '~' || strchr("\"\\", *value) ? '?' : *value);
	printf("\"\n");
	fflush(stdout);
}

static void introduce(const char *backend, const char *emulator) {
	say("port", "c");
	say("backend", backend);
	if (emulator)
		say("emulator", emulator);
}

/* conclude ends the report, and returns the exit status. */
static int conclude(enum verdict verdict, const char *step, const char *cause, const char *detail) {
	static const char *const names[] = {"blocked", "works", "unsupported", "broken", "blocked"};

	if (verdict != WORKS) {
		say("errno", cause);
		say("detail", detail);
		printf("semaconf-probe cause \"%s at %s\"\n", *cause ? cause : "stopped", step);
	}
	say("verdict", names[verdict]);
	return verdict != WORKS;
}

static semaconf_set *set;

static char path[4096];

#if defined(USE_WIN32_SEMAPHORES)

/*
 * Windows. Every wait here has a time limit, and a semaphore ends with its last
 * handle, so there is nothing to supervise. A killed probe leaves one small file.
 */
#define PREFIX "semaconf-probe-c-win32-"

static const char *step_name;

static void step(const char *name) { say("step", step_name = name); }

static void stop(enum verdict verdict, const char *cause, const char *detail) {
	semaconf_close(set);
	semaconf_remove(path);
	say("clean", "done");
	exit(conclude(verdict, step_name, cause, detail));
}

static void check(int ok) {
	char cause[16], detail[sizeof failure.text];

	if (!ok) {
		sprintf(cause, "E%d", errno);
		strcpy(detail, semaconf_error());
		stop(errno == ENOSYS ? UNSUPPORTED : BLOCKED, cause, detail);
	}
}

static int is_taken(long milliseconds) {
	int taken = semaconf_timedwait(set, 0, milliseconds) == 0;

	check(taken || errno == ETIMEDOUT);
	return taken;
}

static void set_path(const char *name) {
	DWORD length = GetTempPathA(MAX_PATH, path);

	sprintf(path + (length < MAX_PATH ? length : 0), "%.200s", name);
}

/* A set that is in use cannot be replaced, so only those of killed probes are. */
static void clean_abandoned(void) {
	WIN32_FIND_DATAA entry;
	HANDLE search;

	set_path(PREFIX "*.set");
	search = FindFirstFileA(path, &entry);
	if (search == INVALID_HANDLE_VALUE)
		return;
	do {
		set_path(entry.cFileName);
		make_way(path);
	} while (FindNextFileA(search, &entry));
	FindClose(search);
}

/* The peer pauses before each post, so that the other process has blocked. */
static int serve_peer(const char *name) {
	int round;

	set_path(name);
	if (semaconf_open(&set, path) != 0)
		return 1;
	for (round = 0; round < ROUNDS; round++) {
		Sleep(10);
		if (semaconf_post(set, 0) != 0)
			return 1;
	}
	return 0;
}

static HANDLE start_peer(const char *name) {
	static wchar_t self[32768];
	static STARTUPINFOW startup;
	wchar_t command[128] = L"probe peer ";
	PROCESS_INFORMATION peer;

	startup.cb = sizeof startup;
	if (!GetModuleFileNameW(NULL, self, 32768) || !MultiByteToWideChar(CP_UTF8, 0, name, -1, command + wcslen(command), 64) ||
	    !CreateProcessW(self, command, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &peer)) {
		stop(BLOCKED, "", "cannot start a second process");
		return NULL;
	}
	CloseHandle(peer.hThread);
	return peer.hProcess;
}

int main(int argc, char **argv) {
	long each = (argc == 2 && atoi(argv[1]) > 0 ? atoi(argv[1]) : 10) * 1000L / (ROUNDS + 1);
	const char *emulator = getenv("SEMACONF_EMULATOR");
	DWORD status;
	HANDLE peer;
	char name[64];
	int round;

	if (argc == 3 && strcmp(argv[1], "peer") == 0)
		return serve_peer(argv[2]);
	clean_abandoned();
	if (argc > 1 && strcmp(argv[1], "clean") == 0) {
		say("clean", "done");
		return 0;
	}
	if (GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version"))
		emulator = "wine";
	introduce("win32/kernel32", emulator);

	step("create");
	sprintf(name, PREFIX "%lu.set", (unsigned long)GetCurrentProcessId());
	set_path(name);
	check(semaconf_create(&set, path, 1, 0, 0) == 0);
	step("try-at-zero");
	if (is_taken(0))
		stop(BROKEN, "", "a wait at zero succeeded");
	step("timed-wait");
	if (is_taken(1))
		stop(BROKEN, "", "a timed wait at zero succeeded");

	step("wake");
	peer = start_peer(name);
	round = 0;
	while (round < ROUNDS && is_taken(each))
		round++;
	if (WaitForSingleObject(peer, (DWORD)each) != WAIT_OBJECT_0) {
		TerminateProcess(peer, 1);
		stop(BLOCKED, "ETIMEDOUT", "a second process did not finish");
	}
	if (!GetExitCodeProcess(peer, &status) || status != 0)
		stop(BLOCKED, "", "a second process could not post");
	if (round < ROUNDS && is_taken(0))
		stop(BLOCKED, "ETIMEDOUT", "a second process was too slow");
	if (round < ROUNDS)
		stop(BROKEN, "ETIMEDOUT", "another process posted, but the waiter slept on");
	stop(WORKS, "", "");
	return 0;
}

#else

/*
 * Unix. A call may hang or be fatal, so there are three processes. The worker
 * makes the calls, and its peer posts. The supervisor keeps the deadline,
 * prints the report and clears up.
 */
#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* These systems refuse to compile a call of fork. There the probe cannot tell. */
#if defined(__ENVIRONMENT_TV_OS_VERSION_MIN_REQUIRED__) || defined(__ENVIRONMENT_WATCH_OS_VERSION_MIN_REQUIRED__)
#define fork() (errno = ENOSYS, -1)
#endif

/* A report goes from peer to worker, or from worker to supervisor. Its strings are constants. */
struct report {
	enum verdict verdict;
	int error, signal;
	int made; /* the system has made the semaphore */
	const char *step, *detail;
	double sent;
};

static struct report latest;
static int reports = -1; /* where this process sends them */

/* If no one listens any more, the worker still goes on to remove the semaphore. */
static void send_report(void) {
	latest.sent = now_in_ms();
	if (write(reports, &latest, sizeof latest) < 0)
		reports = -1;
}

static int receive(int from, void *message, size_t size) {
	ssize_t n;

	do
		n = read(from, message, size);
	while (n < 0 && errno == EINTR);
	return n == (ssize_t)size;
}

static void step(const char *name) {
	latest.step = name;
	send_report();
}

static void stop(enum verdict verdict, int error, const char *detail) {
	latest.verdict = verdict;
	latest.error = error;
	latest.detail = detail;
	send_report();
	_exit(verdict != WORKS);
}

/* need is for a call that says nothing about semaphores, only about this machine. */
static void need(int ok, const char *call) {
	if (!ok)
		stop(BLOCKED, errno, call);
}

/* check is for a semaphore call. Only its own word can make a kind unsupported. */
static void check(int ok, const char *call) {
	if (!ok && (errno == ENOSYS || errno == ENOTSUP))
		stop(UNSUPPORTED, errno, call);
	if (!ok && errno == EOPNOTSUPP)
		stop(UNSUPPORTED, errno, call);
	need(ok, call);
}

/* check_file is for a call that uses the set's file too. Only a failure of the kind's own functions is about the kind. */
static void check_file(int ok) {
	int error = errno;

	if (ok)
		return;
	need(strncmp(failure.call, "sem", 3) == 0, failure.call);
#if defined(__GLIBC__) && defined(__linux__)
	/* Older glibc says ENOSYS when it cannot find its tmpfs. */
	if (strcmp(failure.call, "sem_open") == 0 && error == ENOSYS)
		need(access("/dev/shm/.", F_OK) == 0, failure.call);
#elif defined(__OpenBSD__)
	/* This is how OpenBSD refuses to share. */
	if (strcmp(failure.call, "sem_init") == 0 && error == EPERM)
		stop(UNSUPPORTED, error, failure.call);
#endif
	errno = error;
	check(0, failure.call);
}

static void post(void) { check(semaconf_post(set, 0) == 0, "semaconf_post"); }

static int is_taken(void) {
	int taken = semaconf_trywait(set, 0) == 0;

	check(taken || errno == EAGAIN, "semaconf_trywait");
	return taken;
}

/* sleep_once is one turn of semaconf_wait's loop, so a signal ends it. */
static int sleep_once(void) {
	int taken = take(set, 0, FOR_EVER) == 0;

	check(taken || errno == EINTR, "semaconf_wait");
	return taken;
}

static int is_taken_within(long milliseconds) {
	int taken = semaconf_timedwait(set, 0, milliseconds) == 0;

	check(taken || errno == ETIMEDOUT, "semaconf_timedwait");
	return taken;
}

/*
 * The supervisor makes a file and locks it, and the set's path is that file's with a
 * suffix. So a file that is not locked tells the next probe what a killed one has left.
 */
#define RANDOM_PART "XXXXXX"
#define SET_SUFFIX ".set"

static const char *with_suffix(const char *suffix) {
	static char name[sizeof path + sizeof SET_SUFFIX DRAFT_SUFFIX];

	sprintf(name, "%s%s", path, suffix);
	return name;
}

/* Processes and signals. */

static unsigned limit = 10; /* in seconds */
static volatile sig_atomic_t caught;
static volatile pid_t child;

static void on_signal(int number) {
	caught = number;
	if (child > 0)
		kill(child, SIGKILL);
}

/* The handler has no SA_RESTART, so that a signal ends a wait. */
static void catch_signal(int number, void (*handler)(int)) {
	struct sigaction action;

	memset(&action, 0, sizeof action);
	action.sa_handler = handler;
	sigemptyset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

/* This ends a process that has outlived its supervisor. */
static void die_after(unsigned seconds) {
	signal(SIGALRM, SIG_DFL);
	alarm(seconds);
}

/* This alarm should end the worker's wait. If it does not, the next one ends the worker. */
static void on_long_wait(int number) {
	caught = number;
	die_after(limit);
}

/* wait_for returns a process's status, which is zero if it succeeded. */
static int wait_for(pid_t pid) {
	int status = 1;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

/* blame gives the verdict on a process that ended without one. */
static void blame(int status, int is_peer) {
	latest.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	latest.verdict = BLOCKED;
	latest.detail = "a process died before it gave a verdict";
	if (latest.signal == SIGSYS) {
		latest.verdict = UNSUPPORTED;
		latest.detail = "the system killed the probe for making the call";
	} else if (latest.signal == SIGSEGV && is_peer) {
		latest.verdict = BROKEN;
		latest.detail = "the semaphore points into the memory of the process that made it";
	}
}

/* The worker and its peer. */

static pid_t peer;
static int to_peer, from_peer;

/* The peer answers each request, which is a pause in microseconds, with a post. */
static void serve_peer(int requests) {
	struct timespec pause_for;
	long microseconds;

	die_after(limit);
	/* Without the close, opening might only hand back what fork has copied. */
	semaconf_close(set);
	check_file(semaconf_open(&set, with_suffix(SET_SUFFIX)) == 0);
	while (receive(requests, &microseconds, sizeof microseconds)) {
		pause_for.tv_sec = 0;
		pause_for.tv_nsec = microseconds * 1000;
		nanosleep(&pause_for, NULL);
		post();
		send_report();
	}
	_exit(0);
}

static void start_peer(void) {
	int requests[2], answers[2];

	need(pipe(requests) == 0, "pipe");
	need(pipe(answers) == 0, "pipe");
	peer = fork();
	need(peer >= 0, "fork");
	if (peer == 0) {
		close(requests[1]);
		close(reports);
		reports = answers[1];
		serve_peer(requests[0]);
	}
	close(answers[1]);
	to_peer = requests[1];
	from_peer = answers[0];
}

static void ask_for_post(long microseconds) { need(write(to_peer, &microseconds, sizeof microseconds) > 0, "write"); }

/* await_post returns the time of the post that was asked for. */
static double await_post(void) {
	struct report answer;

	if (!receive(from_peer, &answer, sizeof answer)) {
		blame(wait_for(peer), 1);
		stop(latest.verdict, 0, latest.detail);
	}
	if (answer.verdict != UNDECIDED)
		stop(answer.verdict, answer.error, answer.detail);
	return answer.sent;
}

static void want_count(int count) {
	for (; count > 0; count--)
		if (!is_taken())
			stop(BROKEN, 0, "a post was lost");
	if (is_taken())
		stop(BROKEN, 0, "a wait at zero succeeded");
}

/*
 * A post that comes before the wait gets through even where semaphores are not
 * shared. So a round counts only if the worker had really blocked, and on a busy
 * machine the peer's pause grows until it has.
 */
static void wake(void) {
	long pause_for = 2000;
	int woken = 0, missed = 0;

	while (woken < ROUNDS) {
		double began, ended, posted;
		int taken;

		caught = 0;
		catch_signal(SIGALRM, on_long_wait);
		alarm(1);
		ask_for_post(pause_for);
		began = now_in_ms();
		taken = sleep_once();
		ended = now_in_ms();
		die_after(limit);
		posted = await_post();
		want_count(!taken);
		if (caught && ended - posted > 500 && ++missed > 1)
			stop(BROKEN, ETIMEDOUT, "another process posted, but the waiter slept on: the semaphore is not really shared");
		if (!caught && (ended - began) * 1000 > (double)pause_for / 2 && posted > began)
			woken++;
		else if (pause_for < 100000)
			pause_for *= 2;
	}
}

/* The count must outlast the process that posted. A timed wait must get one too. */
static void count(void) {
	int taken;

	ask_for_post(1000);
	taken = is_taken_within(1000);
	await_post();
	want_count(!taken);
	ask_for_post(0);
	await_post();
	post();
	close(to_peer);
	wait_for(peer);
	want_count(2);
}

static void remove_and_look(void) {
	check_file(semaconf_remove(with_suffix(SET_SUFFIX)) == 0);
	close_objects(set);
	set->opened = 0;
	if (strcmp(KIND, "unnamed") != 0 && open_objects(set) == 0)
		stop(BROKEN, 0, "the system still has the semaphore after its removal");
}

static void work(void) {
	step("create");
	check_file(semaconf_create(&set, with_suffix(SET_SUFFIX), 1, 0, 0) == 0);
	latest.made = 1;
	step("try-at-zero");
	want_count(0);
	step("timed-wait");
	if (is_taken_within(1))
		stop(BROKEN, 0, "a timed wait at zero succeeded");
	step("wake");
	start_peer();
	wake();
	step("count");
	count();
	step("reset");
	post();
	check(semaconf_reset(set, 0) == 0, "semaconf_reset");
	want_count(0);
	step("remove");
	remove_and_look();
	stop(WORKS, 0, "");
}

/* The supervisor. */

#define PREFIX "semaconf-probe-c-" KIND "-"

static const char *folder(void) {
	const char *dir = getenv("TMPDIR");

	return dir && *dir ? dir : "/tmp";
}

static int set_path(const char *file) {
	errno = ENAMETOOLONG;
	return snprintf(path, sizeof path, "%s/%s", folder(), file) < (int)sizeof path;
}

/* lock_probe fails if another probe has the file, or has just deleted it. */
static int lock_probe(int fd, int command) {
	struct flock whole;
	struct stat status;

	memset(&whole, 0, sizeof whole);
	whole.l_type = F_WRLCK;
	return fcntl(fd, command, &whole) == 0 && fstat(fd, &status) == 0 && access(path, F_OK) == 0 &&
	       S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

/* The calls are made in a child, as they too may hang or be fatal. */
static int discard_safely(void) {
	pid_t pid = fork();

	if (pid == 0) {
		die_after(2);
		_exit(semaconf_remove(with_suffix(SET_SUFFIX)) != 0 && errno != ENOENT);
	}
	return pid > 0 && wait_for(pid) == 0;
}

static void clean_abandoned(void) {
	DIR *dir = opendir(folder());
	struct dirent *entry;

	while (dir && (entry = readdir(dir)) != NULL) {
		int fd;

		if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 || strlen(entry->d_name) != strlen(PREFIX RANDOM_PART))
			continue;
		fd = set_path(entry->d_name) ? open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK) : -1;
		if (fd < 0)
			continue;
		if (lock_probe(fd, F_SETLK) && discard_safely())
			unlink(path);
		close(fd);
	}
	if (dir)
		closedir(dir);
}

/* make_file leaves the file open, and so locked, until the process ends. */
static int make_file(void) {
	for (;;) {
		int fd = set_path(PREFIX RANDOM_PART) ? mkstemp(path) : -1;

		/* Only a file that another probe has taken for abandoned is worth a second try. */
		if (fd < 0 || lock_probe(fd, F_SETLKW) || access(path, F_OK) == 0)
			return fd >= 0;
		close(fd);
	}
}

/* supervise runs the worker, and leaves its last word in latest. */
static void supervise(void) {
	struct report report;
	const char *announced = NULL;
	int channel[2];
	pid_t worker = pipe(channel) == 0 ? fork() : -1;

	if (worker < 0) {
		latest.error = errno;
		latest.detail = "cannot start a second process";
		say("step", latest.step);
		return;
	}
	if (worker == 0) {
		/* Whoever reads the report must not wait for these processes too. */
		int nowhere = open("/dev/null", O_WRONLY);

		dup2(nowhere, STDOUT_FILENO);
		dup2(nowhere, STDERR_FILENO);
		close(channel[0]);
		reports = channel[1];
		die_after(limit + 1);
		work();
	}
	close(channel[1]);
	child = worker;
	if (caught)
		kill(worker, SIGKILL);
	while (receive(channel[0], &report, sizeof report)) {
		latest = report;
		if (latest.step != announced)
			say("step", announced = latest.step);
	}
	child = 0;
	if (latest.verdict == UNDECIDED)
		blame(wait_for(worker), 0);
	else
		wait_for(worker);
	if (caught && latest.verdict != WORKS) {
		latest.verdict = BLOCKED;
		latest.signal = 0;
		latest.error = caught == SIGALRM ? ETIMEDOUT : EINTR;
		latest.detail = caught == SIGALRM ? "no answer in time" : "interrupted";
	}
}

static const char *cause_name(void) {
#define NAME(number) {number, #number}
	static const struct name {
		int number;
		const char *text;
	} signals[] = {NAME(SIGABRT), NAME(SIGBUS), NAME(SIGILL), NAME(SIGKILL), NAME(SIGSEGV), NAME(SIGSYS), NAME(SIGTERM), {0, NULL}},
	  errors[] = {NAME(EACCES), NAME(EAGAIN), NAME(EEXIST), NAME(EINTR), NAME(EINVAL), NAME(EIO), NAME(EMFILE), NAME(ENAMETOOLONG),
	              NAME(ENFILE), NAME(ENODEV), NAME(ENOENT), NAME(ENOMEM), NAME(ENOSPC), NAME(ENOSYS), NAME(ENOTDIR), NAME(ENOTSUP),
	              NAME(EOPNOTSUPP), NAME(EPERM), NAME(EROFS), NAME(ETIMEDOUT), {0, NULL}};
	static char other[24];
	const struct name *n = latest.signal ? signals : errors;
	int number = latest.signal ? latest.signal : latest.error;

	while (n->text && n->number != number)
		n++;
	snprintf(other, sizeof other, "%s%d", latest.signal ? "SIG" : "E", number);
	return n->text ? n->text : number ? other : "";
}

#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

/* emulator names what stands between this program and a real kernel, as far as can be seen. */
static const char *emulator(void) {
	const char *named = getenv("SEMACONF_EMULATOR");
#if defined(__linux__)
	static char self[1024], thread[1024], version[256];
	int fd = open("/proc/version", O_RDONLY);

	/* gVisor reports this fixed build date. */
	if (read(fd, version, sizeof version - 1) > 0 && strstr(version, "Sun Jan 10 15:06:54 PST 2016"))
		named = "gvisor";
	close(fd);
	/* qemu fakes /proc/self, but not /proc/thread-self. */
	if (readlink("/proc/self/exe", self, sizeof self - 1) > 0 && readlink("/proc/thread-self/exe", thread, sizeof thread - 1) > 0 &&
	    strcmp(self, thread) != 0 && strchr(thread, '/'))
		named = strrchr(thread, '/') + 1;
#elif defined(__APPLE__)
	int translated = 0;
	size_t size = sizeof translated;

	if (sysctlbyname("sysctl.proc_translated", &translated, &size, NULL, 0) == 0 && translated)
		named = "rosetta";
#endif
	return named && *named ? named : NULL;
}

/* lacks names what the machine is short of, if the failure shows that. */
static const char *lacks(void) {
#if defined(__linux__)
	if (strcmp(latest.detail, "sem_open") == 0 && latest.verdict == BLOCKED)
		return "shm";
#endif
	return strcmp(latest.detail, "semget") == 0 && (latest.error == ENOSPC || latest.error == EINVAL) ? "room" : "";
}

static void prepare_signals(void) {
	static const int stops[] = {SIGHUP, SIGINT, SIGTERM};
	static struct rlimit no_core;
	sigset_t none;
	int i;

	/* A fatal call is an answer, and must leave no file in the build's folder. */
	setrlimit(RLIMIT_CORE, &no_core);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	/* A signal that comes ignored, as under nohup, stays so. */
	for (i = 0; i < 3; i++)
		if (signal(stops[i], SIG_IGN) != SIG_IGN)
			catch_signal(stops[i], on_signal);
	catch_signal(SIGALRM, on_signal);
}

int main(int argc, char **argv) {
	char detail[256];

	prepare_signals();
	clean_abandoned();
	if (argc > 1 && strcmp(argv[1], "clean") == 0) {
		say("clean", "done");
		return 0;
	}
	if (argc > 1 && atoi(argv[1]) > 0)
		limit = (unsigned)atoi(argv[1]);
	introduce(KIND "/libc", emulator());

	latest.step = "create";
	if (make_file()) {
		alarm(limit);
		supervise();
		/* A semaphore that will not go keeps its files, for the next probe. A fatal first call leaves a draft that names none. */
		if (latest.verdict == WORKS || discard_safely() || !latest.made) {
			unlink(with_suffix(SET_SUFFIX DRAFT_SUFFIX));
			unlink(path);
		}
	} else {
		latest.error = errno;
		latest.detail = "set TMPDIR to a writable folder";
		say("step", latest.step);
	}
	say("clean", "done");

	say("folder", folder());
	say("lacks", lacks());
	snprintf(detail, sizeof detail, "%s%s%s", latest.detail, latest.error ? ": " : "", latest.error ? strerror(latest.error) : "");
	return conclude(latest.verdict, latest.step, cause_name(), detail);
}

#endif
#endif
