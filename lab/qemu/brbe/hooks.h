/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What QEMU's own files call. */
#ifndef LAB_BRBE_HOOKS_H
#define LAB_BRBE_HOOKS_H

/* registers.c */
void lab_brbe_define(ARMCPU *cpu);

/* recorder.c */
void lab_brbe_synchronize(CPUARMState *env);
void lab_brbe_check_overflow(CPUARMState *env);
void lab_brbe_exception(CPUARMState *env, int from_el, uint64_t from);
void lab_brbe_exception_return(CPUARMState *env, int from_el, uint64_t from);

/* counters.c */
uint64_t lab_count_instructions(CPUARMState *env);
uint64_t lab_count_branches(CPUARMState *env);
void lab_counter_overflows_in(CPUARMState *env, uint64_t events);

/* icntr.c */
#define LAB_ICNTR	BIT_ULL(32)	/* in the registers that have a bit for each counter */

void lab_icntr_define(ARMCPU *cpu);
bool lab_icntr_advance(CPUARMState *env);
void lab_icntr_set_deadline(CPUARMState *env);

#endif
