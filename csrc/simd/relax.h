/* A pause of some tens of nanoseconds, for a thread that waits without giving up its CPU. */
#pragma once

static inline void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}
