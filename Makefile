.PHONY: all install deb demo test test-guest fuzz bench lint format clean

# Debian keeps bpftool in /usr/sbin.
export PATH := $(PATH):/usr/sbin
PREFIX ?= /usr/local
MAKEFLAGS += --no-print-directory
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

all: build/build.ninja
	@ninja -C build

build/build.ninja:
	@meson setup build || { echo "To install what the build needs: tools/install-packages build"; exit 1; }

install:
	@tools/install-packages build
	@$(MAKE)
	@packaging/install "$(PREFIX)" "$(DESTDIR)"

deb:
	@tools/install-packages build deb
	@$(MAKE)
	@packaging/make-deb

demo:
	@tools/install-packages build demo
	@$(MAKE)
	@$(AS_ROOT) tools/demo

# A user who cannot install packages still runs the tests that do not need them.
test:
	-@tools/install-packages build test
	@$(MAKE)
	@tests/run

test-guest:
	@tools/install-packages build test guest
	@$(MAKE)
	@tests/run --suite guest

fuzz:
	@tools/install-packages build fuzz
	@tools/fuzz $(or $(FUZZ_SECONDS),60) $(FUZZ)

bench:
	@tools/install-packages build bench
	@$(MAKE)
	@$(AS_ROOT) bench/run $(BENCH)

lint:
	@tools/install-packages build lint
	@$(MAKE)
	@tools/lint

format:
	@tools/lint --format

clean:
	rm -rf build build-sanitized build-fuzz
