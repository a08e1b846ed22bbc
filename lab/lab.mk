# SPDX-License-Identifier: GPL-2.0
# What the lab builds, and from what.

# make splits paths at spaces and colons, so only the shell handles the cache's.
quoted = '$(subst ','\'',$1)'
absolute = $(shell HOME=$(call quoted,$(value HOME)) \
	bash -c '. lab/lib.sh && realpath -ms -- "$$(expand_tilde "$$1")"' lab/lab.mk $(call quoted,$1))
override CACHE := $(call absolute,$(or $(value CACHE),$(or $(value XDG_CACHE_HOME),~/.cache)/branchsnap))
export CACHE

# The user's own Linux, in place of Debian's.  The names, sizes and times of its files identify it.
ifneq ($(value BASE),)
override BASE := $(call absolute,$(value BASE))
BASE_ID := $(shell base=$(call quoted,$(BASE)); [ -e "$$base" ] && \
	find -H "$$base" -name .git -prune -o -type f -printf '%P %s %T@\n' | sort | sha256sum | cut -c1-16)
$(if $(BASE_ID),,$(error There is no $(BASE): give BASE= a tarball or a tree of Linux 7.3.11))
endif
export BASE

# $(call switch,VARIABLE): 1 if the user has turned it on, and nothing if off.
switch = $(strip $(if $(filter-out 1 y yes on true 0 n no off false,$(value $1))$(word 2,$(value $1)), \
	$(error $1 cannot be '$(value $1)'. Give $1=1 to turn it on, or $1=0), \
	$(if $(filter 1 y yes on true,$(value $1)),1)))
override STOCK := $(call switch,STOCK)
override TREE := $(call switch,TREE)

MAIN_CPUS := skylake arch-lbr zen4 power9 power10 brbe
NO_RECORDER := none broken-pmu brbe-none
ALL_CPUS := $(MAIN_CPUS) brbe-nmi broadwell skylake-vm unknown-intel power9-hash power9-old brbe-mixed brbe-acpi $(NO_RECORDER)
CPUS := $(or $(CPU),$(ALL_CPUS))
ONE_CPU := $(or $(firstword $(CPU)),$(if $(KERNEL),none,zen4))
# What "make bench" and "make stress" run on.
RECORDERS := $(filter-out $(NO_RECORDER),$(or $(CPU),$(MAIN_CPUS)))
# The kernel that a single guest boots, if it is not the patched one.
VARIANT := $(if $(STOCK),stock,$(KERNEL))
KERNEL_FLAG := $(if $(VARIANT),--kernel $(VARIANT))
DEBIAN_SERIES := debian-6.1 debian-6.12 debian-7.3
DEBIAN_KERNELS := $(DEBIAN_SERIES:%=x86-%) arm64-debian-6.12

ifneq ($(filter-out $(ALL_CPUS),$(CPUS)),)
$(error There is no CPU '$(CPU)'. Choose from: $(ALL_CPUS))
endif
ifneq ($(and $(filter bench stress,$(MAKECMDGOALS)),$(if $(RECORDERS),,none)),)
$(error CPU=$(CPU) has no branch recorder. Choose from: $(filter-out $(NO_RECORDER),$(ALL_CPUS)))
endif
ifeq ($(filter run,$(MAKECMDGOALS))$(if $(CMD),-with-command),run)
$(error Give the command to run: make run CMD='uname -a')
endif

# The targets that build the guests for some CPUs.
arch_of = $(or $(if $(filter power%,$1),ppc64le),$(if $(filter brbe%,$1),arm64),x86)
guests = $(sort $(foreach cpu,$1,guest-$(call arch_of,$(cpu))$(VARIANT:%=-%)))

ifneq ($(KERNEL),)
ifneq ($(filter-out $(DEBIAN_SERIES),$(KERNEL))$(word 2,$(KERNEL)),)
$(error There is no kernel '$(KERNEL)'. Choose from: $(DEBIAN_SERIES))
else ifneq ($(STOCK)$(TREE)$(filter test bench stress check-series calibrate,$(MAKECMDGOALS)),)
$(error KERNEL= goes with make demo, run and shell, and not with STOCK= or TREE=)
else ifeq ($(filter $(DEBIAN_KERNELS:%=guest-%),$(call guests,$(filter-out $(filter-out brbe-none,$(filter brbe%,$(ALL_CPUS))),$(ONE_CPU)))),)
$(error $(KERNEL) does not boot on $(ONE_CPU). Choose an x86 CPU, or brbe-none with debian-6.12)
endif
endif

# $(call stamp,DIRECTORY,FILES,STAMPS): its name is a hash of what DIRECTORY is made from.
stamp = $1/.done-$(shell { cat $2; echo $(notdir $3); } | sha256sum | cut -c1-16)
# A stamp's target is its path within the cache, where make does not look, so the recipe does.
once = [ -e "$$CACHE/$@" ] || lab/setup/once "$$CACHE/$@"
# $(call logged,NAME,WHAT) COMMAND: say WHAT, and keep the output in build/logs/NAME.log.
logged = bash -c '. lab/lib.sh && logged "$$@"' lab/lab.mk build/logs/$1.log '$2'

TOOLCHAIN := $(call stamp,toolchain,lab/setup/toolchain lab/setup/root lab/setup/packages)
DOWNLOADS := $(call stamp,downloads,lab/setup/downloads)
FIRMWARE := $(call stamp,firmware,lab/setup/firmware)
DEBIAN := $(call stamp,debian,lab/setup/debian,$(TOOLCHAIN))
LINUX_SOURCE := $(if $(BASE),,$(call stamp,linux-source,lab/setup/linux-source))
BASE_TREE := $(call stamp,base,lab/setup/base,$(or $(LINUX_SOURCE),$(BASE_ID)))
# $(call qemu_stamp,DIRECTORY,FILES): arm64 has a QEMU of its own, which the demo need not wait for.
qemu_stamp = $(call stamp,$1,lab/setup/qemu $(sort $(wildcard $(addprefix lab/qemu/,$2))),$(TOOLCHAIN) $(DOWNLOADS))
QEMU := $(call qemu_stamp,qemu,pmu/* patches/x86* patches/power* patches/tcg*)
ARM64_QEMU := $(call qemu_stamp,arm64-qemu,brbe/* patches/arm* patches/tcg*)
CROSS_ROOT := $(call stamp,%-root,lab/setup/cross-root,$(TOOLCHAIN) $(DOWNLOADS))
CROSS_PERF := $(call stamp,%-perf,lab/setup/cross-perf,$(CROSS_ROOT) $(BASE_TREE))
# kbuild tracks the rest of a kernel's inputs: its sources and its configuration.
CHECKOUT := $(call stamp,kernels/%,lab/kernel/checkout,$(TOOLCHAIN) $(BASE_TREE))
STATIC_LIBS := $(call stamp,static-libs,lab/setup/static-libs)
DEBIAN_QEMU := $(call stamp,debian-qemu,lab/setup/root)
DEBIAN_KERNEL := $(call stamp,%,lab/setup/debian-kernel)

.PHONY: host
host:
	@lab/setup/host

$(TOOLCHAIN): | host
	@$(once) 'Installing the toolchain (2 minutes)' lab/setup/toolchain "$$CACHE/$(@D)"

$(DOWNLOADS): | $(TOOLCHAIN)
	@$(once) 'Fetching sources' lab/enter lab/setup/downloads /cache/downloads

$(FIRMWARE): | $(TOOLCHAIN)
	@$(once) 'Fetching UEFI' lab/enter lab/setup/firmware /cache/firmware

$(DEBIAN): | $(TOOLCHAIN)
	@$(once) "Installing the x86 guest's Debian (2 minutes)" lab/setup/debian "$$CACHE/debian"

$(LINUX_SOURCE): | $(TOOLCHAIN)
	@$(once) 'Fetching Linux' lab/enter lab/setup/linux-source /cache/linux-source

$(BASE_TREE): | host $(LINUX_SOURCE)
	@$(once) 'Unpacking Linux (1 minute)' lab/setup/base "$$CACHE/base" \
		"$${BASE:-$$CACHE/linux-source/linux.tar.xz}"

$(QEMU): | $(DOWNLOADS)
	@$(once) 'Building QEMU (5 minutes)' lab/enter lab/setup/qemu /cache/qemu x86_64=I440FX ppc64=PSERIES

$(ARM64_QEMU): | $(DOWNLOADS)
	@$(once) 'Building QEMU for arm64 (3 minutes)' lab/enter lab/setup/qemu /cache/$(@D) aarch64=ARM_VIRT

$(CROSS_ROOT): | $(DOWNLOADS)
	@$(once) 'Building $* libraries (2 minutes)' lab/enter lab/setup/cross-root /cache/$(@D) $*

$(CROSS_PERF): | $(CROSS_ROOT) $(BASE_TREE)
	@$(once) 'Building perf for $* (1 minute)' lab/enter lab/setup/cross-perf /cache/$(@D) $*

$(CHECKOUT): | $(BASE_TREE)
	@$(once) 'Checking out the $* kernel' lab/kernel/checkout "$$CACHE/$(@D)"

$(STATIC_LIBS): | $(TOOLCHAIN)
	@$(once) 'Fetching static libraries' lab/enter lab/setup/static-libs /cache/$(@D)

$(DEBIAN_QEMU): | host
	@$(once) "Installing Debian's QEMU (1 minute)" lab/setup/root "$$CACHE/$(@D)" qemu-system-x86,qemu-system-arm

$(foreach name,$(DEBIAN_KERNELS),$(subst %,$(name),$(DEBIAN_KERNEL))): | $(TOOLCHAIN)
	@$(once) 'Fetching the $(@D) kernel (2 minutes)' lab/enter lab/setup/debian-kernel /cache/$(@D) \
		$(subst -debian-, ,$(@D))

# Small roots for "make deb" and for the manual.
PACKAGING := $(call stamp,packaging,lab/setup/root debian/control)
SPHINX := $(call stamp,sphinx,lab/setup/root)

$(PACKAGING): | host
	@$(once) "Installing the package's Build-Depends (2 minutes)" lab/setup/root "$$CACHE/$(@D)" \
		"build-essential,$$(sed -n 's/ ([^)]*)//g; s/-compat//; s/^Build-Depends: //p' debian/control)"

$(SPHINX): | host
	@$(once) 'Installing Sphinx (1 minute)' lab/setup/root "$$CACHE/$(@D)" \
		graphviz,make,python3-sphinx,python3-yaml

# What each part of "make check-series" needs.
checkouts = $(foreach name,$1,$(subst %,$(name),$(CHECKOUT)))
PARTS := commits configs docs upstream sections tool clang loads debian packages
needs-commits := $(call checkouts,scratch) guest-x86 guest-ppc64le guest-arm64
needs-configs := $(DOWNLOADS) $(call checkouts,scratch)
needs-docs := $(TOOLCHAIN) $(SPHINX) $(call checkouts,scratch)
needs-upstream := guest-x86 guest-ppc64le guest-x86-stock guest-ppc64le-stock
needs-sections := $(call checkouts,x86-prefix ppc64le-prefix arm64-prefix) guest-x86 guest-ppc64le guest-arm64
needs-tool := guest-x86 guest-ppc64le guest-arm64 guest-x86-debian-6.12
needs-clang := guest-x86-clang
needs-loads := guest-x86
needs-debian := $(QEMU) $(DEBIAN_KERNELS:%=guest-%)
needs-packages := guest-x86
CHOSEN := $(or $(strip $(ONLY)),$(PARTS))
CHECKS := $(foreach part,$(CHOSEN),$(needs-$(part)))
ifneq ($(and $(filter check-series,$(MAKECMDGOALS)),$(filter-out $(PARTS),$(CHOSEN))),)
$(error There is no check '$(filter-out $(PARTS),$(CHOSEN))'. Choose from: $(PARTS))
endif

variants = $(foreach arch,$1,$(arch) $(arch)-stock $(arch)-debug)
X86_KERNELS := x86-lean-stock x86-clang $(call variants,x86)
KERNELS := $(X86_KERNELS) $(call variants,ppc64le arm64)
.PHONY: $(KERNELS:%=guest-%) $(KERNELS:%=kernel-%) tree.diff

# A guest is a kernel with its programs, and what it takes to boot them.
$(KERNELS:%=guest-%): guest-%: kernel-%
$(addprefix guest-,$(X86_KERNELS)): $(QEMU) $(DEBIAN)
$(addprefix guest-,$(call variants,ppc64le)): $(QEMU)
$(addprefix guest-,$(call variants,arm64)): $(ARM64_QEMU) $(FIRMWARE)

$(addprefix kernel-,$(call variants,ppc64le)): $(subst %,ppc64le,$(CROSS_ROOT) $(CROSS_PERF))
$(addprefix kernel-,$(call variants,arm64)): $(subst %,arm64,$(CROSS_ROOT) $(CROSS_PERF))
$(KERNELS:%=kernel-%): kernel-%: $(DOWNLOADS) $(CHECKOUT) $(if $(TREE),tree.diff,export)
	@lab/kernel/update $* $(if $(TREE),build/tree.diff,build/series/*.patch)

.PHONY: $(DEBIAN_KERNELS:%=guest-%)
$(DEBIAN_SERIES:%=guest-x86-%): $(DEBIAN) $(if $(filter-out none,$(if $(KERNEL),$(ONE_CPU))),$(QEMU))
$(DEBIAN_KERNELS:%=guest-%): guest-%: $(DEBIAN_KERNEL) $(DEBIAN_QEMU) $(STATIC_LIBS)
	@$(call logged,$*,Building the tool for $*) lab/enter lab/guest/pack-debian $*

tree.diff:
	@git -C build/linux diff --no-ext-diff --no-color --src-prefix=a/ --dst-prefix=b/ base >build/$@.$$$$ && \
		mv build/$@.$$$$ build/$@
