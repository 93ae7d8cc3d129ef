EXTENSION = pg_margin
EXTVERSION = 1.3.0
MODULE_big = pg_margin
PGFILEDESC = "pg_margin - check the margin of the planner's choice"
DATA = $(wildcard sql/pg_margin--*.sql) sql/pg_margin_exporter.yml

CORE_OBJS = $(patsubst %.cpp,%.o,$(wildcard src/core/*/*.cpp))
SHIM_OBJS = $(patsubst %.c,%.o,$(wildcard src/shim/*/*.c))
OBJS = $(CORE_OBJS) $(SHIM_OBJS)

# Programs are built here. CHECK_FLAGS is for -Werror and the sanitizers.
BUILD_DIR ?= build
CHECK_FLAGS ?=
EXTRA_CLEAN = $(BUILD_DIR)

PG_CPPFLAGS = -I$(srcdir)/src -DPG_MARGIN_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement -fvisibility=hidden -fno-plt $(CHECK_FLAGS)
PG_CXXFLAGS = -std=c++17 -Wextra -fvisibility=hidden -fvisibility-inlines-hidden $(CHECK_FLAGS)
SHLIB_LINK = -lstdc++ -lm

REGRESS = $(sort $(basename $(notdir $(filter-out $(DATA),$(wildcard sql/*.sql)))))
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test

# Bitcode lets the JIT inline functions that run per row, and there are none.
override with_llvm = no

.DEFAULT_GOAL = all
include make/tasks.mk

# The tasks install PostgreSQL when it is missing, so they must not need PGXS.
ifneq ($(filter-out $(TASKS),$(or $(MAKECMDGOALS),all)),)
PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
$(error "$(PG_CONFIG)" names no PostgreSQL with development files. Install \
	postgresql-server-dev-NN or set PG_CONFIG; "make demo" and "make test" install it themselves)
endif
include $(PGXS)

# A server built with GCC 13 or later passes on a flag that older C++ compilers refuse.
override CXXFLAGS := $(filter-out -fexcess-precision=%,$(CXXFLAGS))

$(CORE_OBJS): $(wildcard src/border/*.h src/core/*/*.h)
$(SHIM_OBJS): $(wildcard src/border/*.h src/shim/*/*.h)

include $(wildcard make/cli.mk) make/test_programs.mk make/tidy.mk
endif
