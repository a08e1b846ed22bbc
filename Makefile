# SPDX-License-Identifier: GPL-2.0
# The project's commands.  This file is not part of the kernel series.

.DEFAULT_GOAL := help
MAKEFLAGS += --no-builtin-rules

# Each build has long stretches that use one core, so these goals run two at a time.
ifeq ($(filter-out demo test lint,$(MAKECMDGOALS))$(words $(MAKECMDGOALS)),1)
MAKEFLAGS += -j2
else
.NOTPARALLEL:
endif

# These come from the user and reach the scripts as they were typed.
TEXTS := CMD FILES OUT APPEND LINUX UNTIL SEED ONLY SERIES
$(foreach name,$(TEXTS),$(eval override $(name) := $$(value $(name))))
export $(TEXTS)

include lab/lab.mk

.PHONY: help demo test lint tree save export apply dist deb shell run calibrate bench stress
.PHONY: check-series check-files tarball

help: ## List the commands
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14 | sed 's/^/make /'
	@echo
	@echo 'CPU=     one of: $(MAIN_CPUS) (the default for bench and stress),'
	@echo '$(filter-out $(MAIN_CPUS),$(ALL_CPUS))' | fmt -w 70 | sed 's/^/         /'
	@echo 'KERNEL=  one of $(DEBIAN_SERIES): boots that prebuilt kernel, by default'
	@echo '         with CPU=none.  For arm64, give CPU=brbe-none and debian-6.12.'
	@echo 'FILES=   a directory to copy to /files in the guest: make run FILES=dir CMD=/files/prog'
	@echo '         An x86 guest is Debian 13.  The others have only busybox, perf, glibc, libelf, libdw and zlib.'
	@echo '         Build for its architecture, and with -static if you need other libraries.'
	@echo "OUT=     a directory that gets the guest's /out: make run OUT=dir CMD='dmesg >/out/log'"
	@echo "APPEND=  more of the kernel's command line, such as mitigations=auto (the lab's is off)"
	@echo 'TIMEOUT= how many seconds CMD= may take (900)'
	@echo 'STOCK=1  boots the unpatched kernel'
	@echo "BASE=    a tarball or a tree of Linux 7.3.11, for the lab to use in place of Debian's"
	@echo 'TREE=1   builds build/linux as it stands'
	@printf 'CACHE=   where slow build products are kept (now %s)\n' "$$CACHE"

demo: $(call guests,$(ONE_CPU)) ## Name the line behind a real failing system call [CPU=] [KERNEL=]
	@lab/boot $(KERNEL_FLAG) --mitigations --with debug $(ONE_CPU) demo

test: $(call guests,$(CPUS)) $(if $(STOCK),,$(if $(filter none skylake,$(CPUS)),guest-x86-debian-6.12)) ## Lint, then run the selftests on every CPU [CPU=]
	@lab/test/run $(if $(STOCK),--stock) $(CPUS)

lint: guest-x86 guest-ppc64le guest-arm64 ## Run only checkpatch, shellcheck, sparse and W=1
	@lab/enter lab/test/lint x86 ppc64le arm64 | lab/test/verdict

BOOT = lab/boot $(KERNEL_FLAG) --with debug --with perf --files "$$FILES" --out "$$OUT" --append "$$APPEND" \
	$(ONE_CPU)

# Before the build, which can be long.
check-files:
	@[ -z "$$FILES" ] || lab/files --check "$$FILES"

shell: check-files $(call guests,$(ONE_CPU)) ## Open a shell in the guest [CPU=] [KERNEL=] [FILES=] [OUT=] [APPEND=]
	@$(BOOT)

run: check-files $(call guests,$(ONE_CPU)) ## Run CMD= in the guest, and fail if it does [CPU=] [KERNEL=] [FILES=] [OUT=] [APPEND=]
	@$(BOOT) "$$CMD"

calibrate: guest-x86-stock guest-x86-lean-stock guest-arm64 guest-arm64-stock ## Check the lab against traces from real hardware
	@lab/calibrate/run

bench: $(call guests,$(RECORDERS)) $(addsuffix -stock,$(call guests,$(RECORDERS))) $(if $(filter skylake,$(RECORDERS)),guest-x86-debian-7.3) ## Measure stock against patched [CPU=]
	@lab/bench/run $(RECORDERS)

stress: $(addsuffix -debug,$(call guests,$(RECORDERS))) ## Run debug kernels under load [CPU=] [SEED=]
	@lab/stress/run "$${SEED:-1}" $(RECORDERS)

check-series: export $(CHECKS) ## Check each commit, each series, other configurations and the packages [ONLY=] [SERIES=]
	@lab/check/run $(CHOSEN)

tree: export $(BASE_TREE) ## Make build/linux, a git tree of the base plus the series
	@lab/series/tree build/series

save: ## Write the commits of build/linux back to this repository
	@lab/series/save

export: ## Write the patches to build/series as mails, and each series to a directory there
	@lab/series/refresh build/series

apply: export ## Apply the patches to your own tree, LINUX=dir [UNTIL=series]
	@lab/series/apply build/series "$$LINUX" "$$UNTIL"

tarball: export
	@lab/series/dist build/series

dist: tarball $(STATIC_LIBS) ## Write a tarball of the mails and the tool, and the tool's static binaries, to build/
	@$(call logged,static-x86,Building the tool for amd64) lab/enter lab/series/static x86
	@$(call logged,static-arm64,Building the tool for arm64) lab/enter lab/series/static arm64
	@install build/static/x86/branchsnap build/branchsnap-amd64
	@install build/static/arm64/branchsnap build/branchsnap-arm64
	@echo Wrote build/branchsnap-amd64 and build/branchsnap-arm64.

deb: tarball $(PACKAGING) ## Build the tool's package for Debian 13 into build/
	@LAB_ROOT=packaging $(call logged,deb,Building the package) lab/enter lab/series/deb
	@echo "Wrote $$(echo build/branchsnap_*.deb)."
