/*
 * This header leaves one USE_..._SEMAPHORES name defined: that of the kind which
 * the build chose. It has no include guard, so that a second copy of it, such as
 * an installed library's, is checked against the first.
 */

/* SEMACONF_NO_CONFIG says that the compiler's flags give the kind, as they do for the probe. */
#ifndef SEMACONF_NO_CONFIG
/* The build writes this file. If it is not found, this source lacks the build's flags for semaphores. */
#include "semaphores_config.h"
#endif

#if defined(USE_UNNAMED_POSIX_SEMAPHORES) && defined(USE_NAMED_POSIX_SEMAPHORES)
#error "USE_UNNAMED_POSIX_SEMAPHORES and USE_NAMED_POSIX_SEMAPHORES are both defined"
#elif defined(USE_UNNAMED_POSIX_SEMAPHORES) && defined(USE_SYSV_SEMAPHORES)
#error "USE_UNNAMED_POSIX_SEMAPHORES and USE_SYSV_SEMAPHORES are both defined"
#elif defined(USE_UNNAMED_POSIX_SEMAPHORES) && defined(USE_WIN32_SEMAPHORES)
#error "USE_UNNAMED_POSIX_SEMAPHORES and USE_WIN32_SEMAPHORES are both defined"
#elif defined(USE_NAMED_POSIX_SEMAPHORES) && defined(USE_SYSV_SEMAPHORES)
#error "USE_NAMED_POSIX_SEMAPHORES and USE_SYSV_SEMAPHORES are both defined"
#elif defined(USE_NAMED_POSIX_SEMAPHORES) && defined(USE_WIN32_SEMAPHORES)
#error "USE_NAMED_POSIX_SEMAPHORES and USE_WIN32_SEMAPHORES are both defined"
#elif defined(USE_SYSV_SEMAPHORES) && defined(USE_WIN32_SEMAPHORES)
#error "USE_SYSV_SEMAPHORES and USE_WIN32_SEMAPHORES are both defined"
#endif
