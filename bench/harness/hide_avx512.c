/* Preloaded, this hides AVX-512 from every library in a process, since some have no setting for it.
 * Linux makes the CPUID instruction fault, and the handler answers in its place. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Leaf 7's bits for AVX-512 and its extensions, AMX and AVX10: EAX to EDX, in two subleaves. */
static const unsigned HIDDEN[2][4] = {{0, 0xdc230000, 0x00005842, 0x03c0010c},
                                      {0x00200020, 0, 0, 0x00080000}};

static void allow_cpuid(int allowed) { syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *fault, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (fault->si_code != SI_KERNEL || memcmp((char *)registers[REG_RIP], "\x0f\xa2", 2)) {
        signal(number, SIG_DFL); /* a real fault, which now happens again */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], found[4];
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, found[0], found[1], found[2], found[3]);
    allow_cpuid(0);
    const int places[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX};
    for (int i = 0; i < 4; i++)
        registers[places[i]] = found[i] & ~(leaf == 7 && subleaf < 2 ? HIDDEN[subleaf][i] : 0);
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    unsetenv("LD_PRELOAD"); /* a compiler that the process runs has a handler of its own */
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    allow_cpuid(0);
}
