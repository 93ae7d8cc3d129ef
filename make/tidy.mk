# clang-tidy, as a target per file so that make runs it in parallel and only on what changed.

TIDY_SOURCES = $(wildcard src/*/*/*.c src/*/*/*.cpp src/*/*.cpp test/unit/*.cpp test/fuzz/*.cpp)
TIDY_STAMPS = $(TIDY_SOURCES:%=$(BUILD_DIR)/tidy/%.ok)

$(BUILD_DIR)/tidy/%.c.ok: TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE -isystem $(includedir_server)
$(BUILD_DIR)/tidy/%.cpp.ok: TIDY_FLAGS = -std=c++17 -Wextra $(CLI_CPPFLAGS)

# The analyser spends minutes inside GoogleTest's macros, whose paths the sanitizers run anyway.
$(BUILD_DIR)/tidy/test/%: TIDY_OPTIONS = '--checks=-clang-analyzer-*'

$(TIDY_STAMPS): $(BUILD_DIR)/tidy/%.ok: % .clang-tidy $(wildcard src/*/*.h src/*/*/*.h test/*/*.h)
	@mkdir -p $(@D)
	clang-tidy --quiet $(TIDY_OPTIONS) $< -- -Wall -fno-caret-diagnostics $(PG_CPPFLAGS) $(TIDY_FLAGS)
	@touch $@

.PHONY: tidy
tidy: $(TIDY_STAMPS)
