# SPDX-License-Identifier: GPL-2.0
#
# The tests of arch/.  check.mk includes this.
#
#	make check-decoders		exact cases, random bytes, and random instructions on each CPU
#	make check-vmlinux VMLINUX=FILE	a decoder against objdump, over any ELF file
#
# DECODER_TRIALS= is how many instructions an emulated CPU runs.  The host's runs ten times that.

DECODER_TRIALS ?= 5000
DECODER_CPUS := x86_64 aarch64 powerpc64le
DECODER_SOURCES := $(filter-out %/execute.c,$(wildcard arch/*.c tests/decoders/*.c))
DECODER_HEADERS := $(wildcard arch/*.h base/*.h tests/random.h tests/decoders/*.h)

$(CHECK)decoders: $(call sanitized,$(DECODER_SOURCES))
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ -o $@

# A kernel has millions of instructions, so this one is optimised.
$(CHECK)decoders-fast: $(DECODER_SOURCES) $(DECODER_HEADERS)
	@mkdir -p $(@D)
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(DECODER_SOURCES) -o $@

# At a fixed low address, the x86 program would be in reach of a random displacement.
$(CHECK)execute-%: $(wildcard arch/*.c) $(addprefix tests/decoders/,execute.c model.c) \
		   $(DECODER_HEADERS)
	@mkdir -p $(@D)
	@$*-linux-gnu-gcc -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE -I. \
		$(if $(filter x86_64,$*),-fPIE -static-pie,-static) $(filter %.c,$^) -o $@

EXECUTIONS := $(DECODER_CPUS:%=check-execute-%)
emulator = $(if $(filter $(1),$(shell uname -m)),,qemu-$(subst powerpc,ppc,$(1)))

.PHONY: check-vmlinux $(EXECUTIONS)

check-decoders: $(CHECK)decoders $(EXECUTIONS)
	@$<

$(EXECUTIONS): check-execute-%: $(CHECK)execute-%
	@if $(call emulator,$*) $< $(DECODER_TRIALS)$(if $(call emulator,$*),,0); \
	then echo PASS decoders-execute-$*; else echo FAIL decoders-execute-$*; exit 1; fi

check-vmlinux: $(CHECK)decoders-fast
	@tests/decoders.sh $< $(or $(VMLINUX),$(error name an ELF file with VMLINUX=))
