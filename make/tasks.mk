# Tasks that set up what they need and leave the system's PostgreSQL alone: see docs/contributing.md.

TASKS = demo test test-all test-assertions postgres-regress sanitize sanitize-server fuzz lint format bench dist
.PHONY: $(TASKS)

demo:
	@test/demo/run

test:
	@scripts/test $(TESTS)

test-assertions:
	@ASSERTIONS=1 scripts/test $(or $(TESTS),regress isolation tap)

test-all postgres-regress fuzz lint format:
	@scripts/$@

sanitize:
	@SANITIZE=1 scripts/test unit

sanitize-server:
	@SANITIZE=1 scripts/test $(or $(TESTS),regress test/t/rescue_every_way.pl test/t/rescue_parallel.pl)

bench:
	@test/bench/run $(PARTS)

# The PGXN archive of the last commit.
dist:
	@mkdir -p $(BUILD_DIR)
	git archive --prefix=$(EXTENSION)-$(EXTVERSION)/ -o $(BUILD_DIR)/$(EXTENSION)-$(EXTVERSION).zip HEAD
