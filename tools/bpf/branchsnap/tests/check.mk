# SPDX-License-Identifier: GPL-2.0
#
# The tests that need no kernel, no root and no libbpf.
#
#	make check		all of them, with a fixed seed
#	make check-long		10,000 generated functions, with a table; SEED= gives others
#	make check-fuzz		the fuzzer alone; takes SEED= and FUZZ_RUNS=
#	make freeze-format	new test captures, for a new version of the format
#
# Each batch of generated functions stays in $(OUTPUT)check/seedN/ or longN/, with its source,
# vmlinux, capture, labels and answers.  GRADE_FLAGS=-tm lists every miss, and TOOL= grades
# another binary.

CHECK := $(OUTPUT)check/
SEED ?= 1
FUZZ_RUNS ?= 1500
TOOL ?= $(CHECK)branchsnap

# Compiling takes longer than running, so nothing is optimised.
UNOPTIMISED := -O0 -U_FORTIFY_SOURCE
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
CHECK_JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
CHECK_LIBS := $(shell $(PKG_CONFIG) --libs libdw libelf zlib)

plain = $(patsubst %.c,$(CHECK)plain/%.o,$(wildcard $(1)))
sanitized = $(patsubst %.c,$(CHECK)sanitized/%.o,$(wildcard $(1)))

EXPLAINING := $(call sanitized,$(filter-out capture/% cli/live.c cli/main.c,$(SOURCES)))
ANALYSIS := $(call plain,base/*.c arch/*.c format/*.c image/*.c infer/*.c)
PLAIN_PROGRAMS := $(addprefix $(CHECK),generate record grade edit)
SANITIZED_PROGRAMS := $(addprefix $(CHECK),branchsnap embed fuzz)

$(CHECK)plain/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(UNOPTIMISED) -MMD -MP -c $< -o $@

$(CHECK)sanitized/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(UNOPTIMISED) $(SANITIZE) -MMD -MP -c $< -o $@

-include $(wildcard $(addprefix $(CHECK),*/*/*.d */tests/*/*.d))

$(CHECK)generate: $(call plain,tests/generate/*.c)
$(CHECK)record: $(call plain,tests/record/*.c arch/*.c format/*.c)
$(CHECK)grade: $(call plain,tests/grade/*.c)
$(CHECK)edit: $(call plain,tests/reader/edit.c tests/reader/capture.c arch/*.c format/*.c)

$(CHECK)branchsnap: $(call sanitized,cli/main.c tests/no-live.c)
$(CHECK)embed: $(call sanitized,$(addprefix tests/reader/,embed.c capture.c))
$(CHECK)fuzz: $(call sanitized,$(addprefix tests/reader/,fuzz.c mutate.c capture.c))

$(CHECK)clues: $(call sanitized,tests/clues.c capture/clues.c format/chunk.c base/errnos.c)
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@

$(PLAIN_PROGRAMS):
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CHECK_LIBS) -o $@

$(SANITIZED_PROGRAMS): $(EXPLAINING)
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ $(CHECK_LIBS) -o $@

BATCH_NEEDS := $(CHECK)record tests/compile.sh $(wildcard tests/kernel/*.c tests/kernel/*/*/*.h)
BATCHES := $(addprefix $(CHECK)seed$(SEED)/,$(shell seq 0 17))
LONG_BATCHES := $(addprefix $(CHECK)long$(SEED)/,$(shell seq 0 179))
# One for each compiler and instruction set.
FEW_BATCHES := $(wordlist 1,6,$(BATCHES))
ORDINARY := $(CHECK)fixed/ordinary-gcc-x86 $(CHECK)fixed/ordinary-clang-x86
MISLEADING := $(CHECK)fixed/misleading-gcc-x86 $(CHECK)fixed/misleading-clang-arm64
MINUS := $(foreach cc,gcc clang,$(addprefix $(CHECK)fixed/minus-$(cc)-,x86 arm64))
MACROS := $(subst /minus-,/macros-,$(MINUS)) $(subst /minus-,/arms-,$(MINUS))
OPAQUE := $(foreach cc,gcc clang,$(addprefix $(CHECK)fixed/opaque-$(cc)-,x86 arm64 powerpc))
KEPT := $(subst /opaque-,/kept-,$(OPAQUE)) $(subst /opaque-,/requests-,$(OPAQUE))

$(CHECK)seed$(SEED)/%/capture: $(CHECK)generate tests/batch.sh $(BATCH_NEEDS)
	@tests/batch.sh $(CHECK) $(@D) $(SEED) $* 30

$(CHECK)long$(SEED)/%/capture: $(CHECK)generate tests/batch.sh $(BATCH_NEEDS)
	@tests/batch.sh $(CHECK) $(@D) $(SEED) $* 56

$(CHECK)fixed/%/capture: $(wildcard tests/fixed/*) $(BATCH_NEEDS)
	@tests/fixed/batch.sh $(CHECK) $(@D)

$(CHECK)%/calls-only.capture: $(CHECK)%/capture
	@cd $(@D) && $(CHECK)record 30 calls-only >$@

define without_recorder
$(CHECK)%/$1.capture: $(CHECK)%/capture
	@cd $$(@D) && $(CHECK)record 30 $1 >$$@

$(CHECK)%/$1-again.capture: $(CHECK)%/$1.capture $(TOOL)
	@cd $$(@D) && $(TOOL) -r $$< -k . --json >$1.forks && $(CHECK)record 30 $1 $1.forks >$$@
endef
$(foreach means,no-recorder flat,$(eval $(call without_recorder,$(means))))
NO_BRANCHES := no-recorder no-recorder-again flat flat-again

CHECKS := $(addprefix check-,generated calls-only no-branches opaque misleading minus macros \
			      kept version-1 reader explainer again clues fuzz layout decoders)

.SECONDARY:
.PHONY: check check-long check-batches check-long-batches freeze-format $(CHECKS)

check:
	@$(MAKE) --no-print-directory -k -Otarget $(CHECK_JOBS) $(CHECKS)

check-long:
	@$(MAKE) --no-print-directory $(CHECK_JOBS) check-long-batches $(TOOL)
	@GRADE_FLAGS=$${GRADE_FLAGS:--t} tests/grade.sh $(CHECK) $(TOOL) $(LONG_BATCHES)

check-batches: $(CHECK)grade $(BATCHES:=/capture)
check-long-batches: $(CHECK)grade $(LONG_BATCHES:=/capture)

check-generated: check-batches $(TOOL)
	@tests/grade.sh $(CHECK) $(TOOL) $(BATCHES)

check-calls-only: $(CHECK)grade $(TOOL) $(FEW_BATCHES:=/calls-only.capture)
	@PASSES=calls-only tests/grade.sh $(CHECK) $(TOOL) $(FEW_BATCHES)

check-no-branches: $(CHECK)grade $(foreach pass,$(NO_BRANCHES),$(FEW_BATCHES:=/$(pass).capture))
	@PASSES="$(NO_BRANCHES)" tests/grade.sh $(CHECK) $(TOOL) $(FEW_BATCHES)

check-opaque: $(CHECK)grade $(TOOL) $(OPAQUE:=/capture)
	@PASSES=opaque tests/grade.sh $(CHECK) $(TOOL) $(OPAQUE)

check-misleading: $(CHECK)grade $(TOOL) $(MISLEADING:=/capture)
	@PASSES=misleading tests/grade.sh $(CHECK) $(TOOL) $(MISLEADING)

check-minus: $(CHECK)grade $(TOOL) $(MINUS:=/capture) $(MINUS:=/flat.capture)
	@PASSES="minus minus-flat" tests/grade.sh $(CHECK) $(TOOL) $(MINUS)

check-macros: $(CHECK)grade $(TOOL) $(MACROS:=/capture) $(MACROS:=/flat.capture)
	@PASSES="macros macros-flat" tests/grade.sh $(CHECK) $(TOOL) $(MACROS)

check-kept: $(CHECK)grade $(TOOL) $(foreach means,no-recorder flat,$(KEPT:=/$(means).capture))
	@PASSES="kept kept-no-recorder kept-flat" tests/grade.sh $(CHECK) $(TOOL) $(KEPT)

check-version-1: $(CHECK)branchsnap
	@tests/version-1.sh $(CHECK)

READER_NEEDS := $(addprefix $(CHECK),branchsnap embed edit grade) $(ORDINARY:=/capture)

check-reader: $(READER_NEEDS) $(firstword $(BATCHES))/capture
	@tests/reader.sh $(CHECK) $(firstword $(BATCHES))

check-explainer: $(READER_NEEDS) $(CHECK)fixed/chances-gcc-x86/capture
	@tests/explainer.sh $(CHECK)

TWO_RUNS := $(addprefix $(CHECK)fixed/,alike-gcc-x86/no-recorder-again.capture \
					alike-gcc-x86/flat-again.capture)

check-again: $(READER_NEEDS) $(TWO_RUNS)
	@tests/again.sh $(CHECK)

check-clues: $(CHECK)clues
	@tests/clues.sh $(CHECK)

check-fuzz: $(READER_NEEDS) $(CHECK)fuzz $(FEW_BATCHES:=/capture) $(TWO_RUNS)
	@tests/fuzz.sh $(CHECK) $(SEED) $(FUZZ_RUNS) $(FEW_BATCHES)

freeze-format: $(READER_NEEDS) $(patsubst %,$(CHECK)fixed/ordinary-gcc-%/capture,arm64 powerpc)
	@tests/freeze.sh $(CHECK)

check-layout: $(ANALYSIS)
	@tests/layout.sh $(CHECK) $^

include tests/decoders.mk
