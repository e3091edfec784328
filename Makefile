# docs/commands.md describes the goals and variables.

PYTHON ?= python3
VENV := .venv/bin
LANEGEN := $(VENV)/python -m lanegen

# A variable reaches the program as the text that was typed. Make would expand it on export, so it is
# copied unexpanded to ARG_name, which recipes read in double quotes. Names such as NAME and PREFIX are
# common in the environment, and count only on the command line.
ARGUMENTS := PRIME NAME OUT TARGET RADIX LAYOUT PREFIX SYNTAX PACKAGE ONLY WIPE RESCHEDULE CHECK NO_RUN \
	CLAIM BUDGET FUNCTION LAUNCHER SEED EFFORT OLD NEW JSON FAIL_ON_REGRESSION BENCH_FLAGS PYTEST_FLAGS
define take
override ARG_$1 := $$(if $$(filter command,$$(origin $1)),$$(value $1))
export ARG_$1
$$(if $$(filter command,$$(origin $1)),$$(eval unexport $1))
endef
$(foreach name,$(ARGUMENTS),$(eval $(call take,$(name))))
MAKEOVERRIDES :=
unexport MAKEFLAGS

option = $${ARG_$1:+"$2=$$ARG_$1"}
switch = $(if $(filter-out 0 no false,$(ARG_$1)),$2)
need_prime = $(if $(ARG_PRIME),,$(error give a prime or a spec, as in: make $@ PRIME=bls12-381))

PLACE_FLAGS = $(call option,NAME,--name) $(call option,OUT,--out) $(call option,TARGET,--target)
PIN_FLAGS = $(call option,RADIX,--radix) $(call option,LAYOUT,--layout) $(call option,PREFIX,--prefix)
RUN_FLAGS = $(call switch,RESCHEDULE,--reschedule) $(call switch,CHECK,--check) $(call switch,NO_RUN,--no-run)
SETUP = PYTHON='$(PYTHON)' scripts/setup

.PHONY: help gen check prove tune bench diff out test test-full lint
.NOTPARALLEL:
.SILENT:

help:
	echo "make gen PRIME=bls12-381    generate out/bls12-381/ and run it (or PRIME='2^255 - 19' NAME=p255)"
	echo "make check PRIME=...        run a generated folder again"
	echo "make prove PRIME=...        prove its assembly right and constant-time"
	echo "make tune PRIME=...         search for faster schedules"
	echo "make bench PRIME=...        time it"
	echo "make diff PRIME=...         compare its schedules with HEAD's"
	echo "make out                    regenerate every shipped spec"
	echo "make test | test-full | lint"

gen:
	$(need_prime)
	$(SETUP) gen
	exec $(LANEGEN) gen $(PLACE_FLAGS) $(PIN_FLAGS) $(RUN_FLAGS) $(call option,SYNTAX,--syntax) \
		$(call option,ONLY,--only) $(call switch,WIPE,--wipe) $(call option,PACKAGE,--package) -- "$$ARG_PRIME"

check:
	$(need_prime)
	$(SETUP) gen
	exec $(LANEGEN) check $(PLACE_FLAGS) $(PIN_FLAGS) $(call option,LAUNCHER,--launcher) \
		$(call option,SEED,--seed) $(call option,EFFORT,--effort) -- "$$ARG_PRIME"

prove:
	$(need_prime)
	$(SETUP) gen
	exec $(LANEGEN) prove $(PLACE_FLAGS) $(PIN_FLAGS) $(call option,ONLY,--only) $(call option,CLAIM,--claim) \
		$(call switch,NO_RUN,--no-run) $(call option,BUDGET,--budget) -- "$$ARG_PRIME"

tune:
	$(need_prime)
	$(SETUP) gen
	exec $(LANEGEN) tune $(PLACE_FLAGS) $(PIN_FLAGS) $(call switch,RESCHEDULE,--reschedule) \
		$(call option,ONLY,--only) $(call switch,WIPE,--wipe) $(call option,BUDGET,--budget) \
		$(call option,FUNCTION,--function) $(call option,PACKAGE,--package) -- "$$ARG_PRIME"

bench:
	$(need_prime)
	$(SETUP) bench
	set -f; exec $(VENV)/python -m bench $(PLACE_FLAGS) $$ARG_BENCH_FLAGS -- "$$ARG_PRIME"

# Make can only pass or fail, so a difference fails the goal only under FAIL_ON_REGRESSION.
diff:
	$(SETUP) diff
	$(LANEGEN) diff $(call option,PRIME,--prime) $(PLACE_FLAGS) $(call switch,JSON,--json) \
		$(call option,FAIL_ON_REGRESSION,--fail-on-regression) -- "$${ARG_OLD:-HEAD}" $${ARG_NEW:+"$$ARG_NEW"} \
		$(if $(ARG_FAIL_ON_REGRESSION),,|| [ $$? -eq 1 ])

out:
	$(SETUP) gen
	specs=$$($(LANEGEN) list) && for name in $$(echo "$$specs" | cut -d' ' -f1); do \
		$(LANEGEN) gen $(RUN_FLAGS) "$$name" || exit; done

lint:
	$(SETUP) lint
	$(VENV)/python -m ruff check .
	$(VENV)/python -m ruff format --check .
	scripts/typecheck

test: lint
	$(SETUP) test
	set -f; exec $(VENV)/python -m pytest -n 2 --dist worksteal -m "not full" $$ARG_PYTEST_FLAGS

test-full: lint
	$(SETUP) test
	set -f; exec $(VENV)/python -m pytest -n 2 --dist worksteal $$ARG_PYTEST_FLAGS
