/* A common interface to Windows threads and POSIX threads. */
#ifndef SMLP_NATIVE_THREADS_H
#define SMLP_NATIVE_THREADS_H

#include <stdbool.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

typedef HANDLE thread_handle;
#define THREAD_RETURN_TYPE unsigned __stdcall

static inline bool start_thread(thread_handle *thread, unsigned(__stdcall *entry_point)(void *),
                                void *argument) {
    *thread = (HANDLE)_beginthreadex(NULL, 0, entry_point, argument, 0, NULL);
    return *thread != NULL;
}
static inline void join_thread(thread_handle thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}
static inline void yield_thread(void) { SwitchToThread(); }
/* Sleeps for about 50 microseconds. Sleep(1) is only the fallback, because it waits for the next
 * system tick, which can take 16 ms. */
static inline void sleep_briefly(void) {
    enum { HIGH_RESOLUTION = 2 }; /* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which MinGW lacks */
    const LARGE_INTEGER delay = {.QuadPart = -500}; /* relative, in units of 100 ns */
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (timer && SetWaitableTimer(timer, &delay, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else Sleep(1);
    if (timer) CloseHandle(timer);
}
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>

typedef pthread_t thread_handle;
#define THREAD_RETURN_TYPE void *

static inline bool start_thread(thread_handle *thread, void *(*entry_point)(void *),
                                void *argument) {
    return pthread_create(thread, NULL, entry_point, argument) == 0;
}
static inline void join_thread(thread_handle thread) { pthread_join(thread, NULL); }
static inline void yield_thread(void) { sched_yield(); }
static inline void sleep_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL); }
#endif

#endif
