# The client. When one of its dependencies is missing, the extension is built without it.

CLI = $(BUILD_DIR)/pg_margin
CLI_OBJS = $(patsubst %.cpp,$(BUILD_DIR)/client/%.o,$(wildcard src/cli/*.cpp src/cli/*/*.cpp))
CLI_PAGE = $(BUILD_DIR)/client/page_template
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js

# What the unit tests and the fuzzers link: the parts that need no server.
CLI_LIBRARY_SOURCES = $(addprefix src/cli/,base/statistics.cpp base/text.cpp \
	sql/settings_in_force.cpp sql/sql_splitter.cpp sql/statement_kind.cpp \
	bench/bench_summary.cpp bench/plan_times.cpp bench/slowdowns.cpp calibrate/calibration.cpp \
		report/answers.cpp report/configuration.cpp report/entries.cpp report/gate.cpp \
	report/next_steps.cpp report/standing.cpp)
CLI_CPPFLAGS = -idirafter $(includedir)
CLI_LIBS = $(LDFLAGS) $(LDFLAGS_EX) $(libpq) -lfmt

# $(call unless_found,HEADER,PACKAGE). \043 is the number sign, which old makes take for a comment.
unless_found = $(shell printf '\043if !__has_include(<$1>)\n\043error\n\043endif\n' | \
	$(CXX) $(CPPFLAGS) $(CLI_CPPFLAGS) -E -x c++ - >/dev/null 2>&1 || echo $2)
CLI_MISSING := $(strip $(call unless_found,libpq-fe.h,libpq-dev) \
	$(call unless_found,CLI/CLI.hpp,libcli11-dev) \
	$(call unless_found,nlohmann/json.hpp,nlohmann-json3-dev) \
	$(call unless_found,fmt/core.h,libfmt-dev) \
	$(if $(wildcard $(CHART_JS)),,libjs-chart.js))

# Unoptimised, because the client only waits for the server and its libraries are slow to compile.
$(BUILD_DIR)/client/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -O0 $(PG_CPPFLAGS) $(CLI_CPPFLAGS) -MMD -MP -c -o $@ $<

# The report's page, with each @file@ line replaced by that file, as a C++ string.
$(CLI_PAGE).cpp: $(wildcard src/cli/report/page/*) $(CHART_JS)
	@mkdir -p $(@D)
	{ echo 'namespace margin::cli { extern const char *const page_template ='; \
	  sed -e '/^@chart.js@$$/r $(CHART_JS)' \
	      $(foreach file,$(filter src/%.css src/%.js,$^),-e '/^@$(notdir $(file))@$$/r $(file)') \
	      -e '/^@[a-z_.]*@$$/d' src/cli/report/page/report.html | \
	  od -An -v -tx1 | sed 's/ *\([0-9a-f][0-9a-f]\)/\\x\1/g; s/ *$$/"/; s/^/"/'; \
	  echo '; }'; } >$@

$(CLI): $(CLI_OBJS) $(CLI_PAGE).cpp $(CORE_OBJS)
	$(CXX) $(CXXFLAGS) -o $@ $^ $(CLI_LIBS)

.PHONY: client install-client uninstall-client
all: client
install: install-client
uninstall: uninstall-client

ifeq ($(CLI_MISSING),)
client: $(CLI)

install-client: $(CLI)
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	$(INSTALL_PROGRAM) $< '$(DESTDIR)$(bindir)/pg_margin'
else
client:
	@echo 'The pg_margin client is left out. To build it, install: $(CLI_MISSING)' >&2
endif

uninstall-client:
	rm -f '$(DESTDIR)$(bindir)/pg_margin'

-include $(wildcard $(CLI_OBJS:.o=.d))
