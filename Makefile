# make            the programs, in build/bin
# make demo       a master and three agents in build/demo; make demo-stop ends them
# make test       all tests; ONLY=GLOBS picks some by name
# make test-hosts the scripts in tests/hosts, on containers with systemd; needs root, and takes ONLY too
# make test-cluster  the same for tests/cluster, which builds a Slurm cluster from the class library
# make test-faults   a fleet under FAULTS faults for each of SEEDS, and every crash point; it takes ONLY too
# make fuzz       each fuzz target for SECONDS of processor time; it takes ONLY too
# make coverage   the tests, those on hosts too, and which lines they reach
# make bench      the benchmark, which takes ONLY too; make bench-docs writes its figures into docs/
# make lint       formatting and static checks; make format mends the formatting
# make docs       writes the references in docs/, from the argument tables and the classes
# make install    honours PREFIX and DESTDIR; PARTS picks some of agent, master and relay
# make deb, make rpm  a package of each part, in build/packages; they take RELEASE and MAINTAINER
#
# SANITIZE=address,undefined builds with those sanitizers. Give it a BUILD directory of its own.
# WERROR=-Werror makes warnings errors, as .ci/run does.

PREFIX ?= /usr/local
PARTS ?= agent master relay
RELEASE ?= 1
export MAINTAINER ?= Local build <nobody@build.invalid>
BUILD ?= build
CFLAGS ?= -O2 -g
WERROR ?=
ONLY ?= *
PYTHON ?= /usr/bin/python3
SECONDS ?= 600
FAULTS ?= 100

ifeq ($(filter -j%,$(MAKEFLAGS))$(filter-out 0,$(MAKELEVEL))$(filter clean,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I.
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wvla \
            -Wno-missing-field-initializers $(WERROR)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Fortified calls would hide from the sanitizers, and a distribution may choose another level.
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
             $(if $(SANITIZE)$(findstring FORTIFY,$(CPPFLAGS)$(CFLAGS)),,-D_FORTIFY_SOURCE=2)
ALL_CFLAGS := $(LANGUAGE) $(WARNINGS) $(SANITIZERS) $(HARDENING) -pthread -ffunction-sections $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS := $(SANITIZERS) -pthread -pie -Wl,-z,relro,-z,now,--as-needed,--gc-sections $(LDFLAGS)

# The agent's and the relay's link lines lack SQLite, libcrypto and libmicrohttpd, so that a call into them does not build.
# libzmq.so.5 is loaded at run time; see proto/libzmq.h.
AGENT_LIBS := -ldl -lsodium -lyaml -ljansson -lpcre2-8 -lcrypt -lm
MASTER_LIBS := $(AGENT_LIBS) -lsqlite3 -lcrypto -lmicrohttpd

SOURCE_DIRS := common pki proto states agent master
SOURCES := $(sort $(shell find $(SOURCE_DIRS) -name '*.c'))
SHARED_SOURCES := $(filter-out %/main.c,$(SOURCES))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/fuzz*.c)
C_FILES := $(sort $(shell find $(SOURCE_DIRS) tests -name '*.[ch]'))
SCRIPTS := $(wildcard .ci/run packaging/*.sh packaging/*/*.bash packaging/debian/*.postinst packaging/debian/*.prerm \
                      tests/*.sh tests/*/*.sh)
CLASSES := $(shell find states/classes -type f)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

ARCHIVE := $(BUILD)/obj/libreeve.a
PROGRAMS := $(addprefix $(BUILD)/bin/,reeve reeve-master reeve-agent reeve-relay)
TEST_PROGRAMS := $(addprefix $(BUILD)/tests/,unit rogue-relay fuzz-replay)
BENCH_PROGRAMS := $(addprefix $(BUILD)/tests/,simulator compiler)
# The programs find the class library at ../share/reeve/classes, in the build tree and once installed.
LIBRARY := $(BUILD)/share/reeve/classes
# Beside it are the sites that reeve init copies.
STARTERS := $(addprefix $(BUILD)/share/reeve/,site cluster)
DAEMONS := reeve-master reeve-agent reeve-relay
MANUALS := $(addprefix $(BUILD)/share/man/,man1/reeve.1 $(DAEMONS:%=man8/%.8) $(DAEMONS:%=man5/%.yaml.5))
REFERENCES := $(BUILD)/state-reference.md $(BUILD)/class-reference.md

.PHONY: all demo demo-stop test test-hosts test-cluster test-faults fuzz coverage bench bench-docs check docs lint format install deb rpm clean
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(LIBRARY) $(STARTERS) $(MANUALS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC   $<"
	@$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(call objects,master/web/assets.c): $(wildcard master/web/assets/*)

$(ARCHIVE): $(call objects,$(SHARED_SOURCES))
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/bin/reeve: $(call objects,master/cli/main.c)
$(BUILD)/bin/reeve-master: $(call objects,master/server/main.c)
$(BUILD)/bin/reeve-agent: $(call objects,agent/main.c)
$(BUILD)/bin/reeve-relay: $(call objects,master/relay/main.c)
# Every object, not just what the archive would give, so that a name defined twice does not link.
$(BUILD)/tests/unit: $(call objects,$(UNIT_SOURCES) $(SHARED_SOURCES))
# reeve-relay, with the functions that tests/system/rogue_relay.c wraps.
$(BUILD)/tests/rogue-relay: $(call objects,master/relay/main.c tests/system/rogue_relay.c)
$(BUILD)/tests/rogue-relay: private ALL_LDFLAGS += $(shell sed -n 's/^WRAP(\(.*\));/-Wl,--wrap=\1/p' tests/system/rogue_relay.c)
$(BUILD)/tests/fuzz-replay: $(call objects,$(FUZZ_SOURCES) tests/fuzz/replay.c)
$(BUILD)/tests/fuzzer: $(call objects,$(FUZZ_SOURCES))
$(BUILD)/tests/fuzzer: private ALL_LDFLAGS += -fsanitize=fuzzer
$(BUILD)/tests/simulator: $(call objects,$(filter-out %/compiler.c,$(wildcard tests/bench/*.c)))
$(BUILD)/tests/compiler: $(call objects,tests/bench/compiler.c)
$(BUILD)/tests/simulator: private MASTER_LIBS += -lzmq
$(PROGRAMS) $(TEST_PROGRAMS) $(BENCH_PROGRAMS) $(BUILD)/tests/fuzzer: $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(ARCHIVE) $(if $(filter %-agent %-relay,$@),$(AGENT_LIBS),$(MASTER_LIBS))

$(BUILD)/tests/saboteur.so: tests/faults/saboteur.c
	@mkdir -p $(@D)
	@echo "  LINK $@"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O2 -shared -fPIC -o $@ $<

$(LIBRARY): $(CLASSES) $(shell find states/classes -type d)
	@rm -rf $@ && mkdir -p $(@D) && cp -R states/classes $@

$(STARTERS): $(shell find packaging/site packaging/cluster)
	@rm -rf $@ && mkdir -p $(@D) && cp -R packaging/$(@F) $@

$(BUILD)/share/man/man1/%.1: $(BUILD)/bin/%
	@mkdir -p $(@D) && $< --manual >$@
$(BUILD)/share/man/man8/%.8: $(BUILD)/bin/%
	@mkdir -p $(@D) && $< --manual >$@
$(BUILD)/share/man/man5/%.yaml.5: $(BUILD)/bin/%
	@mkdir -p $(@D) && $< --config-manual >$@

demo:
	@packaging/install-deps.sh build
	@$(MAKE) all
	@packaging/demo.sh $(BUILD)

demo-stop:
	@packaging/demo.sh $(BUILD) stop

test:
	@packaging/install-deps.sh build test
	@$(MAKE) check

check: all $(TEST_PROGRAMS) $(BUILD)/tests/saboteur.so
	@$(PYTHON) -B tests/run.py --build $(BUILD) --only '$(ONLY)'

test-hosts: all
	@tests/hosts.sh $(BUILD) '$(ONLY)'

test-cluster: all
	@TEST_SCRIPTS=cluster tests/hosts.sh $(BUILD) '$(ONLY)'

test-faults: all $(BUILD)/tests/saboteur.so
	@$(PYTHON) -B tests/faults/run.py --build $(BUILD) --only '$(ONLY)' --seeds '$(or $(SEEDS),$(shell seq -s ' ' 12))' \
	    --faults $(FAULTS)

# Unlike GCC, Clang does not say by a macro that AddressSanitizer is on. It also objects to NULL + 0, the end of an empty
# array, and to variables that are there only for their cleanup.
fuzz:
	@packaging/install-deps.sh build test fuzz
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address,undefined,fuzzer-no-link \
	    CFLAGS='-O1 -gline-tables-only -D__SANITIZE_ADDRESS__ -fno-sanitize=pointer-overflow -Wno-unused-variable' \
	    $(BUILD)/fuzz/tests/fuzzer
	@$(PYTHON) -B tests/fuzz/run.py --build $(BUILD)/fuzz --only '$(ONLY)' --seconds $(SECONDS)

# Programs that run as other users and on test hosts add to the same counts.
coverage: private COUNTING := BUILD=$(BUILD)/coverage LDFLAGS=--coverage \
    CFLAGS='-Og -U_FORTIFY_SOURCE --coverage -fno-builtin-fork -fno-builtin-execvp'
coverage:
	@packaging/install-deps.sh build test tools
	@$(MAKE) $(COUNTING) all
	@for notes in $$(find $(BUILD)/coverage -name '*.gcno'); do install -m 666 /dev/null "$${notes%no}da"; done
	@$(MAKE) $(COUNTING) check
	@TEST_HOSTS_NSPAWN=--bind=$(abspath $(BUILD))/coverage/obj $(MAKE) $(COUNTING) test-hosts
	@find $(BUILD)/coverage -name '*.gcda' -empty -delete
	@$(PYTHON) -B tests/coverage.py $(BUILD)/coverage

bench: all $(BENCH_PROGRAMS)
	@packaging/install-deps.sh bench
	@$(PYTHON) -B tests/bench/run.py --build $(BUILD) --only '$(ONLY)'

bench-docs:
	@$(PYTHON) -B tests/bench/run.py --build $(BUILD) --publish

$(BUILD)/%-reference.md: packaging/%_reference.py $(BUILD)/bin/reeve $(LIBRARY)
	@$(PYTHON) -B $< $(BUILD)/bin/reeve >$@

docs: $(REFERENCES)
	@cp $^ docs/

lint: $(REFERENCES) $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run --Werror $(C_FILES)
	@$(PYTHON) -B packaging/layout.py $(filter-out tests/%,$(C_FILES))
	shellcheck $(SCRIPTS)
	ruff check --no-cache .
	biome ci --error-on-warnings master/web/assets
	@for page in $(notdir $(REFERENCES)); do \
	    cmp -s $(BUILD)/$$page docs/$$page || { echo "docs/$$page is out of date: run 'make docs'"; exit 1; }; \
	done

$(BUILD)/lint/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@echo "  TIDY $<"
	@clang-tidy --quiet $< -- $(LANGUAGE) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

format:
	@clang-format -i $(C_FILES)
	@biome check --write master/web/assets

install: export PREFIX := $(PREFIX)
install: all
	@packaging/install.sh $(BUILD) $(PARTS)

deb rpm:
	@packaging/install-deps.sh build $@
	@packaging/package.sh $@ $(BUILD) $(RELEASE) "$$MAINTAINER"

clean: demo-stop
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj $(BUILD)/lint -name '*.d' 2>/dev/null)
