/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BRANCHSNAP_STRIP_H
#define BRANCHSNAP_STRIP_H

#include <linux/perf_event.h>

#include "infer/infer.h"

#define REASON_OFF \
	"the branch recorder was off, as it is on a core that has none, or another user had it"

int strip(const struct setting *setting, const struct branch_entry *entries, int nr, __u64 function,
	  struct branch *branches);
bool is_trampoline(const struct image *image, __u64 addr);
bool is_tracer(const struct image *image, __u64 addr);
bool is_conditional(const struct image *image, __u64 addr);
enum flow flow_at(const struct image *image, __u64 addr);

#endif /* BRANCHSNAP_STRIP_H */
