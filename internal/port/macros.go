package port

// CSystems gives, for a GOOS, the condition that holds when a C compiler builds for it.
// No two hold at once. Plan 9 is missing because its compilers define no macro for it.
// Every system of Apple's but macOS counts as iOS.
//
// The macros are those in Clang's lib/Basic/Targets/OSTargets.h. Only illumos's own
// GCC defines __illumos__ (illumos issue 13726), so other compilers there pass for Solaris's.
var CSystems = map[string]string{
	"aix":       "defined(_AIX)",
	"android":   "defined(__ANDROID__)",
	"cygwin":    "defined(__CYGWIN__)",
	"darwin":    "defined(__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__)",
	"dragonfly": "defined(__DragonFly__)",
	"freebsd":   "defined(__FreeBSD__)",
	"haiku":     "defined(__HAIKU__)",
	"hurd":      "defined(__gnu_hurd__)",
	"illumos":   "defined(__illumos__)",
	"ios":       "defined(__APPLE__) && !defined(__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__)",
	"js":        "defined(__EMSCRIPTEN__)",
	"linux":     "defined(__linux__) && !defined(__ANDROID__)",
	"netbsd":    "defined(__NetBSD__)",
	"openbsd":   "defined(__OpenBSD__)",
	"solaris":   "defined(__sun) && !defined(__illumos__)",
	"wasip1":    "defined(__wasi__)",
	"windows":   "defined(_WIN32) && !defined(__CYGWIN__)",
	"zos":       "defined(__MVS__)",
}

// CProcessors is like CSystems, for a GOARCH. The names that begin with _M_ are Microsoft's.
var CProcessors = map[string]string{
	"386":      "(defined(__i386__) || defined(_M_IX86))",
	"amd64":    "(defined(__x86_64__) || defined(_M_X64)) && !defined(__ILP32__)",
	"arm":      "defined(__arm__) && !defined(__ARMEB__)",
	"arm64":    "(defined(__aarch64__) || defined(_M_ARM64)) && !defined(__AARCH64EB__)",
	"loong64":  "defined(__loongarch__) && defined(__LP64__)",
	"m68k":     "defined(__m68k__)",
	"mips":     "defined(__MIPSEB__) && !defined(__mips64)",
	"mipsle":   "defined(__MIPSEL__) && !defined(__mips64)",
	"mips64":   "defined(__MIPSEB__) && defined(__LP64__)",
	"mips64le": "defined(__MIPSEL__) && defined(__LP64__)",
	"ppc":      "(defined(__powerpc__) || defined(_ARCH_PPC)) && !defined(__powerpc64__)",
	"ppc64":    "defined(__powerpc64__) && !defined(__LITTLE_ENDIAN__)",
	"ppc64le":  "defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)",
	"riscv32":  "defined(__riscv) && !defined(__LP64__)",
	"riscv64":  "defined(__riscv) && defined(__LP64__)",
	"s390x":    "defined(__s390x__)",
	"sparc64":  "defined(__sparc__) && defined(__LP64__)",
	"wasm":     "defined(__wasm__)",
	"x32":      "defined(__x86_64__) && defined(__ILP32__)",
}

// These stand for a half of a C compiler's target that has no name here, and for one that was left out.
const (
	Other = "other"
	Any   = "any"
)
