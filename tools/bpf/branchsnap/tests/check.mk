# SPDX-License-Identifier: GPL-2.0
#
# The tests that need no kernel, no root and no libbpf.
#
#	make check		all of them, with a fixed seed
#	make check-long		the generated ones over 10,000 functions, with a table; takes SEED=
#
# Each batch of generated functions stays in $(OUTPUT)check/seedN/ or longN/, with its source,
# vmlinux, capture, labels and answers.  GRADE_FLAGS=-tm lists every miss, and TOOL= grades
# another binary.

CHECK := $(OUTPUT)check/
SEED ?= 1
TOOL ?= $(CHECK)branchsnap

SANITIZE := -O0 -fsanitize=address,undefined -fno-sanitize-recover=all
CHECK_JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
CHECK_LIBS := $(shell $(PKG_CONFIG) --libs libdw libelf zlib)

plain = $(patsubst %.c,$(CHECK)plain/%.o,$(wildcard $(1)))
sanitized = $(patsubst %.c,$(CHECK)sanitized/%.o,$(wildcard $(1)))

EXPLAINING := $(filter-out capture/% cli/live.c cli/main.c,$(SOURCES)) tests/no-live.c
PLAIN_PROGRAMS := $(addprefix $(CHECK),generate record grade)
SANITIZED_PROGRAMS := $(addprefix $(CHECK),branchsnap)

$(CHECK)plain/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) -O0 -MMD -MP -c $< -o $@

$(CHECK)sanitized/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

-include $(wildcard $(CHECK)*/*/*.d $(CHECK)*/tests/*/*.d)

$(CHECK)generate: $(call plain,tests/generate/*.c)
$(CHECK)record: $(call plain,tests/record/*.c arch/*.c format/*.c)
$(CHECK)grade: $(call plain,tests/grade/*.c)
$(CHECK)branchsnap: $(call sanitized,$(EXPLAINING) cli/main.c)

$(PLAIN_PROGRAMS):
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CHECK_LIBS) -o $@

$(SANITIZED_PROGRAMS):
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ $(CHECK_LIBS) -o $@

BATCH_NEEDS := $(CHECK)generate $(CHECK)record tests/batch.sh tests/compile.sh \
	$(wildcard tests/kernel/*.c tests/kernel/include/*/*.h)
BATCHES := $(addprefix $(CHECK)seed$(SEED)/,$(shell seq 0 17))
LONG_BATCHES := $(addprefix $(CHECK)long$(SEED)/,$(shell seq 0 179))

$(CHECK)seed$(SEED)/%/capture: $(BATCH_NEEDS)
	@tests/batch.sh $(CHECK) $(@D) $(SEED) $* 30

$(CHECK)long$(SEED)/%/capture: $(BATCH_NEEDS)
	@tests/batch.sh $(CHECK) $(@D) $(SEED) $* 56

.PHONY: check check-long check-batches check-generated check-long-generated

check:
	@$(MAKE) --no-print-directory -k -Otarget $(CHECK_JOBS) check-generated

check-long:
	@$(MAKE) --no-print-directory $(CHECK_JOBS) check-long-generated

check-batches: $(CHECK)grade $(BATCHES:=/capture)

check-generated: check-batches $(TOOL)
	@tests/grade.sh $(CHECK) $(TOOL) $(BATCHES)

check-long-generated: $(CHECK)grade $(LONG_BATCHES:=/capture) $(TOOL)
	@GRADE_FLAGS=$${GRADE_FLAGS:--t} tests/grade.sh $(CHECK) $(TOOL) $(LONG_BATCHES)
