# Builds the unit tests and fuzz targets, which need no PostgreSQL. The harness runs it from the
# root of the checkout, with a FLAVOR that selects the instrumentation.
FLAVOR ?= plain
out := build/$(FLAVOR)

sanitize := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
flags.plain := -O1
flags.address := -O1 -g1 $(sanitize)
flags.thread := -O1 -g1 -fsanitize=thread
flags.fuzz := -O1 -g $(sanitize) -fsanitize=fuzzer-no-link

ifneq ($(FLAVOR),plain)
CXX := clang++
endif
flags := -std=c++20 -pthread -Wall -Wextra $(if $(WERROR),-Werror) -Isrc -Itest $(flags.$(FLAVOR))

core := $(patsubst %.cpp,$(out)/%.o,$(wildcard src/core/*/*.cpp))

.SECONDARY:

$(out)/%.o: %.cpp test/native.mk
	@mkdir -p $(@D)
	$(CXX) $(flags) -MMD -MP -c -o $@ $<

$(out)/%_test: $(out)/test/unit/%_test.o $(core)
	$(CXX) $(flags) -o $@ $^ -lrapidcheck -lgtest_main -lgtest -lcrypto

$(out)/%_fuzz: $(out)/test/fuzz/%_fuzz.o $(core)
	$(CXX) $(flags) -fsanitize=fuzzer -o $@ $^ -lcrypto

-include $(wildcard $(out)/test/*/*.d $(out)/src/core/*/*.d)
