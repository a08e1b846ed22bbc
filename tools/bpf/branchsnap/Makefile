# SPDX-License-Identifier: GPL-2.0
#
# In a kernel tree this uses the tree's libbpf and bpftool.  Anywhere else, or
# with SYSTEM_LIBBPF=1, it uses the installed ones (libbpf 1.5 or later).

ifneq ($(words $(CURDIR)),1)
$(error make cannot build in a path with a space: move the sources to another directory)
endif

TOOLS := $(abspath ../..)
OUTPUT ?= $(CURDIR)/.output/
override OUTPUT := $(abspath $(OUTPUT))/
SYSTEM_LIBBPF ?= $(if $(wildcard $(TOOLS)/lib/bpf/Makefile),,1)

prefix ?= /usr/local
sbindir ?= $(prefix)/sbin
mandir ?= $(prefix)/share/man
bash_compdir ?= $(prefix)/share/bash-completion/completions

ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
CLANG ?= clang
INSTALL ?= install
PKG_CONFIG ?= pkg-config
RST2MAN ?= rst2man

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -Wno-unused-parameter -D_GNU_SOURCE -pthread -I. -I$(OUTPUT) $(EXTRA_CFLAGS)
LDLIBS := $(shell $(PKG_CONFIG) --libs libdw libelf zlib)

ifeq ($(SYSTEM_LIBBPF),1)
BPFTOOL ?= bpftool
LDLIBS += $(shell $(PKG_CONFIG) --libs libbpf)
else
BPFTOOL ?= $(OUTPUT)bpftool/bootstrap/bpftool
LIBBPF := $(OUTPUT)libbpf/libbpf.a
INCLUDES := -I$(OUTPUT)libbpf/include
endif

# The BPF target has no <asm/types.h> of its own.
BPF_INCLUDES := $(INCLUDES) -idirafter /usr/include/$(shell $(CLANG) -print-multiarch 2>/dev/null || \
						      gcc -print-multiarch)

MACHINE := $(shell $(CC) -dumpmachine)
CPU_FAMILY := $(or $(if $(filter p%,$(MACHINE)),powerpc),$(if $(filter aarch64%,$(MACHINE)),arm64),x86)
SOURCES := $(filter-out %.bpf.c tests/%,$(wildcard */*.c))
OBJS := $(SOURCES:%.c=$(OUTPUT)%.o)
LIVE_OBJS := $(filter $(OUTPUT)capture/%,$(OBJS))

.PHONY: all install clean
.DELETE_ON_ERROR:

all: $(if $(wildcard cli/main.c),$(OUTPUT)branchsnap,$(OBJS))

$(OUTPUT)branchsnap: $(OBJS) $(LIBBPF)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(OBJS): $(OUTPUT)%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(INCLUDES) -MMD -MP -c $< -o $@

-include $(OBJS:.o=.d)

$(LIVE_OBJS): $(OUTPUT)branchsnap.skel.h $(OUTPUT)syscall_names.h

$(OUTPUT)syscall_names.h: | $(OUTPUT)
	$(CC) $(CPPFLAGS) -E -dM -include asm/unistd.h -x c /dev/null | \
		sed -n '/syscalls /d; s/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' | sort >$@

$(OUTPUT)branchsnap.bpf.o: capture/branchsnap.bpf.c $(wildcard capture/*.h) $(LIBBPF) | $(OUTPUT)
	$(CLANG) -g -O2 -Wall --target=bpf -D__TARGET_ARCH_$(CPU_FAMILY) -I. $(BPF_INCLUDES) -c $< -o $@

$(OUTPUT)branchsnap.skel.h: $(OUTPUT)branchsnap.bpf.o $(filter $(OUTPUT)%,$(BPFTOOL))
	$(BPFTOOL) gen skeleton $< name branchsnap >$@

$(OUTPUT)libbpf/libbpf.a: $(wildcard $(TOOLS)/lib/bpf/*.[ch])
	mkdir -p $(@D)
	$(MAKE) -C $(TOOLS)/lib/bpf OUTPUT=$(@D)/ DESTDIR=$(@D) prefix= $@ install_headers

$(OUTPUT)bpftool/bootstrap/bpftool:
	mkdir -p $(OUTPUT)bpftool
	$(MAKE) -C $(TOOLS)/bpf/bpftool OUTPUT=$(OUTPUT)bpftool/ bootstrap

$(OUTPUT)branchsnap.8: branchsnap.rst | $(OUTPUT)
	$(RST2MAN) --strict $< >$@

$(OUTPUT):
	mkdir -p $@

install: $(OUTPUT)branchsnap $(OUTPUT)branchsnap.8
	$(INSTALL) -D -m 755 $(OUTPUT)branchsnap "$(DESTDIR)$(sbindir)/branchsnap"
	$(INSTALL) -D -m 644 $(OUTPUT)branchsnap.8 "$(DESTDIR)$(mandir)/man8/branchsnap.8"
	$(INSTALL) -D -m 644 bash-completion/branchsnap "$(DESTDIR)$(bash_compdir)/branchsnap"

clean:
	$(RM) -r $(OBJS) $(OBJS:.o=.d) $(addprefix $(OUTPUT),libbpf bpftool branchsnap check syscall_names.h) \
		$(addprefix $(OUTPUT)branchsnap.,8 bpf.o skel.h)

-include tests/check.mk
