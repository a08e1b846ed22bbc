# SPDX-License-Identifier: GPL-2.0
# The lab's programs for the guest.  SELFTESTS is where test_progs was built.

INCLUDES := -I$(SELFTESTS) -I$(SELFTESTS)/tools/include
# The helpers pass perf_event_attr by value, so its size must be the one that they were built with.
UAPI := -I$(SELFTESTS)/../../../include -I$(SELFTESTS)/../../../include/uapi
CFLAGS := -g -O1 -Wall -Werror -D_GNU_SOURCE $(EXTRA_CFLAGS)
HELPERS := $(addprefix $(SELFTESTS)/,branch_helpers.o branch_workloads.o testing_helpers.o \
		trace_helpers.o tools/build/libbpf/libbpf.a)

all: plain out/deep-calls out/cost out/stress out/waste
# These need nothing of a kernel's tree.
plain: out/addresses out/detours out/failures out/mistake out/known-branches out/loads out/work

# Bound at load, or the dynamic linker would fill the recorder before each first call.
out/detours out/failures out/mistake out/known-branches out/deep-calls: out/%: %.c Makefile | out
	$(CC) $(CFLAGS) -Wl,-z,now $< -o $@

out/loads out/addresses out/work: out/%: %.c Makefile | out
	$(CC) $(CFLAGS) -pthread $< -o $@

out/deep-calls: CFLAGS += -fomit-frame-pointer

out/work: meter.h
out/cost: cost.c meter.h
out/waste: waste.c
out/stress: stress.c stress-checks.c stress-events.c stress-logs.c stress.h stress-message.h \
	stress.skel.h $(SELFTESTS)/branch_logs.skel.h
out/cost out/waste out/stress: $(HELPERS) $(SELFTESTS)/branch_probes.skel.h Makefile | out
	$(CC) $(CFLAGS) $(INCLUDES) $(UAPI) $(LDFLAGS) $(filter %.c,$^) $(HELPERS) -lelf -lz -o $@

stress.skel.h: stress.bpf.c stress-message.h $(SELFTESTS)/tools/include/vmlinux.h
	clang -g -O2 -Wall -Wno-missing-declarations --target=bpf $(INCLUDES) -c $< -o stress.bpf.o
	$(BPFTOOL) gen skeleton stress.bpf.o name stress >$@

out:
	mkdir $@

.DELETE_ON_ERROR:
